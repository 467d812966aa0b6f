"""Whether the parts of a policy fit each other and the tools that exist."""

from collections.abc import Iterator
from typing import Any

from ..jsontext import same
from ..tools.definition import Schema
from ..tools.schemas import facets, types_of
from ..wording import listed, suggestion
from .caller import Caller
from .decision import ROLE_CHECKS, decide
from .document import SUMMARY_ARGUMENT, ArgumentRule, Role, ToolConfig
from .problems import Path, Problem
from .snapshot import Snapshot
from .tool import Tool, same_resource


def stray_references(before: Snapshot, after: Snapshot) -> Iterator[Problem]:
    """Tools and arguments that the change names wrongly. Old entries pass: their tool may have vanished."""
    old, new = before.policy, after.policy
    for name, config in new.tools.items():
        if old.tools.get(name) is not config and old.tools.get(name) != config:
            yield from _tool_errors(after, name, config)
    for name, role in new.roles.items():
        if old.roles.get(name) is not role:
            yield from _rule_errors(after, name, role, old.roles.get(name) or Role())


def broken_references(snapshot: Snapshot) -> Iterator[Problem]:
    policy = snapshot.policy
    for section in ("sources", "roles", "agents"):
        spellings: dict[str, str] = {}
        for name in getattr(policy, section):
            if (other := spellings.setdefault(name.lower(), name)) != name:
                yield Problem((section, name), f"Its name differs from {other} only in case.")
    for name, agent in policy.agents.items():
        if agent.role not in policy.roles:
            message = f"Agent {name} needs role {agent.role}, and there would be no such role."
            yield Problem(("agents", name, "role"), message + suggestion(agent.role, policy.roles))
    for index, expectation in enumerate(policy.expect):
        if expectation.agent not in policy.agents:
            message = f"There would be no agent {expectation.agent}."
            yield Problem(("expect", index, "agent"), message + suggestion(expectation.agent, policy.agents))


def _no_such_tool(snapshot: Snapshot, path: Path, name: str) -> Problem:
    if "*" in name:
        return Problem(path, "This takes a tool's exact name, not a pattern.")
    near = snapshot.tools.matching(f"{name.partition('.')[0]}.*") or snapshot.tools
    return Problem(path, f"There is no tool {name}." + suggestion(name, (tool.name for tool in near)))


def _tool_errors(snapshot: Snapshot, name: str, config: ToolConfig) -> Iterator[Problem]:
    path, tool = ("tools", name), snapshot.tools.get(name)
    if tool is None:
        yield _no_such_tool(snapshot, path, name)
        return
    if tool.built_in or (tool.system and config.enabled is False):
        yield Problem(path, "System tools are locked on. To take one from a role, deny it there by name.")
    for parameter in config.params:
        if parameter not in (declared := tool.definition.schema.get("properties", {})):
            yield Problem(
                (*path, "params", parameter), "No such parameter." + suggestion(parameter, declared)
            )
    for placeholder in SUMMARY_ARGUMENT.findall(config.summary):
        if not _may_have(tool.definition.schema, tool.definition.schema, placeholder.split(".")):
            yield Problem((*path, "summary"), f"{{{placeholder}}} is not an argument of this tool.")
    if config.read_with:
        reader = snapshot.tools.get(config.read_with)
        if reader is None:
            yield _no_such_tool(snapshot, (*path, "read_with"), config.read_with)
        elif not reader.method.is_read or reader.source != tool.source:
            yield Problem((*path, "read_with"), f"{reader.name} is not a read of source {tool.source}.")


def _rule_errors(snapshot: Snapshot, name: str, role: Role, old: Role) -> Iterator[Problem]:
    for kind in ("require", "auto_approve"):
        kept = [rule.plain() for rule in getattr(old, kind)]
        for index, rule in enumerate(getattr(role, kind)):
            path, tools = ("roles", name, kind, index), snapshot.tools.matching(rule.tool)
            if any(same(rule.plain(), each) for each in kept):
                continue
            if kind == "auto_approve" and ("*" in rule.tool or not tools):
                yield _no_such_tool(snapshot, (*path, "tool"), rule.tool)
            elif kind == "require" and not rule.arguments:
                yield Problem(path, "Name the arguments that it tests.")
            elif not tools:
                yield Problem((*path, "tool"), f"{rule.tool} matches no tool, so none has its arguments.")
            else:
                yield from _argument_errors(path, rule, [tool for tool in tools if not tool.built_in])


def _argument_errors(path: Path, rule: ArgumentRule, tools: list[Tool]) -> Iterator[Problem]:
    for argument in rule.arguments or {}:
        schemas = (tool.definition.schema for tool in tools)
        if not any(_may_have(schema, schema, argument.split(".")) for schema in schemas):
            declared = {key for tool in tools for key in tool.definition.schema.get("properties", {})}
            message = f"No tool matching {rule.tool} has the argument {argument}."
            yield Problem((*path, "arguments", argument), message + suggestion(argument, declared))


def _may_have(root: Schema, schema: Any, parts: list[str]) -> bool:
    """Whether a schema declares a path, or is so free that it might hold it."""
    if not parts or not isinstance(schema, dict):
        return schema is not False
    sides = list(facets(schema, root.get("$defs", {})))
    inner = [side["properties"][parts[0]] for side in sides if parts[0] in side.get("properties", ())]
    inner += [side["items"] for side in sides if "items" in side and parts[0].isdecimal()]
    if inner:
        return any(_may_have(root, each, parts[1:]) for each in inner)
    if any(side.get("additionalProperties") or side.get("patternProperties") for side in sides):
        return True
    kinds = {kind for side in sides for kind in types_of(side)} or {"object"}
    return "object" in kinds and not any(
        side.get("properties") or "additionalProperties" in side for side in sides
    )


def warnings(before: Snapshot, after: Snapshot) -> Iterator[Problem]:
    for name, role in after.policy.roles.items():
        if before.policy.roles.get(name) is not role:
            yield from _role_warnings(after, name, role)
    for name, source in after.policy.sources.items():
        if source.categories and before.policy.sources.get(name) is not source:
            resources = {definition.resource for definition in after.discoveries[name].definitions}
            for resource in source.categories:
                if not any(same_resource(resource, each) for each in resources):
                    message = f"No tool has the resource {resource}.{suggestion(resource, resources)}"
                    yield Problem(("sources", name, "categories", resource), message)


def _role_warnings(snapshot: Snapshot, name: str, role: Role) -> Iterator[Problem]:
    for field in ("allowed_tools", "denied_tools"):
        for pattern in getattr(role, field):
            if not snapshot.tools.matching(pattern):
                named = snapshot.tools.get(pattern)
                hint = f" Patterns go by dotted names: write {named.name}" if named else ""
                yield Problem(("roles", name, field), f"{pattern} matches no tool.{hint}")
    for rule in role.auto_approve:
        if not decide(snapshot, Caller(name), snapshot.tools.get(rule.tool), ROLE_CHECKS).allowed:
            yield Problem(("roles", name, "auto_approve"), f"The role may not call {rule.tool} at all.")


def unmet(snapshot: Snapshot) -> Iterator[tuple[str, str, str, Path]]:
    """Each breach of `expect`: the agent, `may` or `may_not`, the tool, and where it is written."""
    for index, expectation in enumerate(snapshot.policy.expect):
        if (agent := snapshot.policy.agents.get(expectation.agent)) is None:
            continue
        for kind, wanted in (("may", True), ("may_not", False)):
            for pattern in getattr(expectation, kind):
                tools: list[Tool | None] = [*snapshot.tools.matching(pattern)]
                for tool in tools or [snapshot.tools.get(pattern)]:
                    if decide(snapshot, Caller(agent.role), tool, ROLE_CHECKS).allowed != wanted:
                        yield expectation.agent, kind, tool.name if tool else pattern, ("expect", index, kind)


def broken_expectations(before: Snapshot, after: Snapshot) -> list[Problem]:
    """An expectation that an upstream has broken already does not block other changes."""
    already = {breach[:3] for breach in unmet(before)}
    broken: dict[tuple[str, str, Path], list[str]] = {}
    for agent, kind, name, path in unmet(after):
        if (agent, kind, name) not in already:
            broken.setdefault((agent, kind, path), []).append(name)
    problems = []
    for (agent, kind, path), names in broken.items():
        could = "could not" if kind == "may" else "could"
        problems.append(Problem(path, f"Against this expectation, {agent} {could} call {listed(names)}."))
    return problems
