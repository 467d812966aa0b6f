"""What a change loosens, which no count of tools gained or lost would show."""

from collections.abc import Iterator

from .. import jsontext
from ..wording import listed
from .caller import Caller
from .decision import ROLE_CHECKS, decide, granted
from .document import Confirming
from .problems import Problem
from .rules import Test, holds, requirements, wording
from .snapshot import Snapshot
from .tool import Tool


def loosened(before: Snapshot, after: Snapshot) -> Iterator[Problem]:
    yield from _of_tools(before, after)
    roles = {("roles", name): (name, name) for name in after.policy.roles}
    for name, agent in after.policy.agents.items():
        if (old := before.policy.agents.get(name)) and old.role != agent.role:
            roles["agents", name] = old.role, agent.role
    for path, (was, role) in roles.items():
        messages = (*_confirmation(before, was, after, role), *_bounds(before, was, after, role))
        yield from (Problem(path, message) for message in dict.fromkeys(messages))
    for name, source in before.policy.sources.items():
        if new := after.policy.sources.get(name):
            kept = {pattern.lower() for pattern in new.personal_fields}
            if gone := [pattern for pattern in source.personal_fields if pattern.lower() not in kept]:
                yield Problem(("sources", name), f"{listed(gone)} would no longer be removed from results.")
    pauses = _pauses(after)
    for path_of_pause, paused in _pauses(before).items():
        if paused and pauses.get(path_of_pause) is False:
            yield Problem(path_of_pause, "The pause would be lifted.")
    if dropped := sorted(_expectations(before) - _expectations(after)):
        yield Problem(("expect",), f"It would no longer be expected that {listed(dropped)}.")


def _of_tools(before: Snapshot, after: Snapshot) -> Iterator[Problem]:
    alike: dict[tuple[str, str], list[str]] = {}
    for tool in () if before.tools is after.tools else after.tools:
        if tool.enabled and (old := before.tools.by_key.get(tool.key)) is not tool:
            for effect in _effects(old, tool):
                alike.setdefault((tool.source, effect), []).append(tool.name)
    for (source, effect), names in alike.items():
        yield Problem(("sources", source), f"{listed(names)} would {effect}.")


def _effects(old: Tool | None, new: Tool) -> Iterator[str]:
    if new.method.is_read and not (old.method if old and old.enabled else new.definition.method).is_read:
        yield "count as a read, and so run unconfirmed"
    if old is None:
        return
    if old.scope and old.scope != new.scope:
        yield f"no longer need the scope {old.scope}"
    if old.superuser_only and not new.superuser_only:
        yield "no longer be kept for superusers"
    if old.permission and old.permission != new.permission:
        yield "need another permission of a user" if new.permission else "need no permission of a user"
    if old.settings.needs_user_credential and not new.settings.needs_user_credential:
        yield "act for users with the shared credentials"
    if new.settings.learns_account and not old.settings.learns_account:
        yield "open to keys that are limited to accounts"


def _confirmation(before: Snapshot, was: str, after: Snapshot, role: str) -> Iterator[str]:
    old, new = before.config_of(was), after.config_of(role)
    if new.confirmation.approvals < old.confirmation.approvals:
        who = "One approver" if new.confirmation.approvals else "The agent itself"
        yield f"{who} would be enough to confirm a write."
    elif new.confirmation is Confirming.CALLER:
        writes = (tool.name for tool in granted(after, role) if not tool.method.is_read)
        if gained := [name for name in writes if not _grants(before, was, name)]:
            yield f"The agent itself would be enough to confirm {listed(gained)}."
    known = {jsontext.canonical(rule.plain()) for rule in old.auto_approve if _grants(before, was, rule.tool)}
    for rule in new.auto_approve:
        if jsontext.canonical(rule.plain()) not in known and _grants(after, role, rule.tool):
            yield f"An exception that did not hold before lets {rule.tool} run unconfirmed."


def _bounds(before: Snapshot, was: str, after: Snapshot, role: str) -> Iterator[str]:
    new = after.config_of(role)
    kept = {jsontext.canonical(rule.plain()) for rule in new.require}
    for rule in before.config_of(was).require:
        if jsontext.canonical(rule.plain()) in kept:
            continue
        tools = [tool for tool in after.tools.matching(rule.tool) if _grants(after, role, tool.name)]
        for path, test in (rule.arguments or {}).items():
            freed = [
                tool.name
                for tool in tools
                if not tool.built_in
                and not any(at == path and _implies(other, test) for at, other in requirements(new, tool))
            ]
            if freed and test != "any":
                yield f"It would no longer be required of {listed(freed)} that {path} {wording(test)}."


def _implies(new: Test, old: Test) -> bool:
    """Whether `old` surely holds of every value that passes `new`."""
    if old == "any" or new == "any" or (new.optional and not old.optional):
        return old == "any"
    if (values := new.one_of if new.equals is None else [new.equals]) is not None:
        return all(holds(old, value) for value in values)
    return (
        old.equals is None
        and old.one_of is None
        and old.matches in (None, new.matches)
        and (old.at_least is None or (new.at_least is not None and new.at_least >= old.at_least))
        and (old.at_most is None or (new.at_most is not None and new.at_most <= old.at_most))
    )


def _grants(snapshot: Snapshot, role: str, tool: str) -> bool:
    return decide(snapshot, Caller(role), snapshot.tools.get(tool), ROLE_CHECKS).allowed


def _pauses(snapshot: Snapshot) -> dict[tuple[str, ...], bool]:
    return {("paused",): snapshot.policy.paused} | {
        (section, name): each.paused
        for section in ("sources", "agents")
        for name, each in getattr(snapshot.policy, section).items()
    }


def _expectations(snapshot: Snapshot) -> set[str]:
    return {line for each in snapshot.policy.expect for line in each.sentences()}
