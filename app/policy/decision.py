"""The one decision. Catalogs, calls, explanations, impact and replay all come from these checks."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import NamedTuple

from ..tools.definition import Rights
from . import system
from .caller import Caller
from .patterns import first_match
from .snapshot import Snapshot
from .tool import Tool


class Reason(StrEnum):
    UNKNOWN_TOOL = "unknown_tool"
    UNREVIEWED = "unreviewed"
    DISABLED = "disabled"
    METHOD_RESTRICTED = "method_restricted"
    DENIED_BY_ROLE = "denied_by_role"
    NOT_IN_ROLE = "not_in_role"
    RIGHTS_UNDECLARED = "rights_undeclared"
    PAUSED = "paused"
    MISSING_SCOPE = "missing_scope"
    SUPERUSER_ONLY = "superuser_only"
    MISSING_PERMISSION = "missing_permission"
    ACCOUNT_NOT_ALLOWED = "account_not_allowed"
    INVALID_ARGUMENTS = "invalid_arguments"
    RULE_FAILED = "rule_failed"


# An agent is told `unknown_tool` for these, so that it cannot map what it was not given.
HIDDEN = frozenset(list(Reason)[: list(Reason).index(Reason.PAUSED)])


class Decision(NamedTuple):
    reason: Reason | None  # None if allowed.
    rule: str  # The rule that decided, as a sentence.
    entry: str | None = None  # Where that rule is kept, such as `roles.support`.

    @property
    def allowed(self) -> bool:
        return self.reason is None

    @property
    def hidden(self) -> bool:
        return self.reason in HIDDEN


Check = Callable[[Snapshot, Caller, Tool], Decision | None]


def _reviewed(snapshot: Snapshot, caller: Caller, tool: Tool) -> Decision | None:
    if tool.definition.unreviewed:
        rule = f"It is new or changed at {tool.source}, and nobody has accepted the change."
        return Decision(Reason.UNREVIEWED, rule, f"sources.{tool.source}")
    return None


def _enabled(snapshot: Snapshot, caller: Caller, tool: Tool) -> Decision | None:
    if not tool.enabled:
        rule = "It has been switched off." if tool.config.enabled is False else tool.caution
        return Decision(Reason.DISABLED, rule, f"tools.{tool.name}")
    return None


def _method_permitted(snapshot: Snapshot, caller: Caller, tool: Tool) -> Decision | None:
    if tool.system:
        return None
    method, role = tool.method, snapshot.role(caller.role)
    if snapshot.policy.methods is not None and method not in snapshot.policy.methods:
        place, entry = "everything", "methods"
    elif tool.settings.methods is not None and method not in tool.settings.methods:
        place, entry = f"source {tool.source}", f"sources.{tool.source}"
    elif role.config.methods is not None and method not in role.config.methods:
        place, entry = f"role {role.name}", f"roles.{role.name}"
    else:
        return None
    return Decision(Reason.METHOD_RESTRICTED, f"The restriction on {place} leaves out {method}.", entry)


def _not_denied(snapshot: Snapshot, caller: Caller, tool: Tool) -> Decision | None:
    if pattern := snapshot.role(caller.role).denied.get(tool.key):
        return Decision(Reason.DENIED_BY_ROLE, f"Role {caller.role} denies {pattern}", f"roles.{caller.role}")
    return None


def _in_role(snapshot: Snapshot, caller: Caller, tool: Tool) -> Decision | None:
    role = snapshot.role(caller.role)
    if tool.name == system.CALL and role.config.listing != "search":
        rule = f"Role {role.name} lists its tools, so it has no use for a generic call."
    elif not tool.system and tool.key not in role.allowed:
        rule = f"No pattern of role {role.name} matches it."
    else:
        return None
    return Decision(Reason.NOT_IN_ROLE, rule, f"roles.{role.name}")


def _rights_declared(snapshot: Snapshot, caller: Caller, tool: Tool) -> Decision | None:
    if tool.definition.rights is Rights.UNDECLARED and not tool.config.permission:
        rule = "Neither its code nor the policy says which permission it needs."
        return Decision(Reason.RIGHTS_UNDECLARED, rule, f"tools.{tool.name}")
    return None


def _not_paused(snapshot: Snapshot, caller: Caller, tool: Tool) -> Decision | None:
    if snapshot.policy.paused:
        return Decision(Reason.PAUSED, "Everything is paused.", "paused")
    if tool.settings.paused:
        return Decision(Reason.PAUSED, f"Source {tool.source} is paused.", f"sources.{tool.source}")
    if caller.agent and (agent := snapshot.policy.agents.get(caller.agent)) and agent.paused:
        return Decision(Reason.PAUSED, f"Agent {caller.agent} is paused.", f"agents.{caller.agent}")
    return None


def _has_scope(snapshot: Snapshot, caller: Caller, tool: Tool) -> Decision | None:
    if tool.scope and tool.scope not in caller.scopes:
        return Decision(Reason.MISSING_SCOPE, f"It needs the scope {tool.scope}.", f"tools.{tool.name}")
    return None


def _is_superuser(snapshot: Snapshot, caller: Caller, tool: Tool) -> Decision | None:
    if tool.superuser_only and not caller.superuser:
        return Decision(Reason.SUPERUSER_ONLY, "It needs a superuser's own key.", f"tools.{tool.name}")
    return None


def _has_permission(snapshot: Snapshot, caller: Caller, tool: Tool) -> Decision | None:
    user = caller.user
    if user is None:
        return None
    if tool.permission and not caller.superuser and not first_match(user.permissions, tool.permission):
        rule = f"User {user.name} lacks the permission {tool.permission}."
    elif tool.settings.needs_user_credential and tool.source not in user.credentials:
        rule = f"User {user.name} has no credential of their own for {tool.source}."
    else:
        return None
    return Decision(Reason.MISSING_PERMISSION, rule, f"users.{user.name}")


def _account_allowed(snapshot: Snapshot, caller: Caller, tool: Tool) -> Decision | None:
    if tool.built_in or (caller.account is None and not caller.accounts):
        return None
    entry = f"agents.{caller.agent}"
    if caller.account is None:
        rule = "The key has several accounts. Name one in X-Account-ID."
    elif caller.account not in caller.accounts:
        rule = "The account is not one of the key's."
    elif not tool.settings.learns_account:
        rule = f"The key is limited to accounts, and source {tool.source} is not told the account."
        entry = f"sources.{tool.source}"
    else:
        return None
    return Decision(Reason.ACCOUNT_NOT_ALLOWED, rule, entry)


# In order, each with what it establishes. The first that fails is the reason.
ROLE_CHECKS: dict[Check, str] = {
    _reviewed: "The tool has been reviewed",
    _enabled: "The tool is enabled",
    _method_permitted: "No restriction leaves out its method",
    _not_denied: "The role does not deny it",
    _in_role: "The role allows it",
    _rights_declared: "The tool declares its rights",
}
CALLER_CHECKS: dict[Check, str] = {
    _has_scope: "The key has the scope",
    _is_superuser: "It is not kept for superusers",
    _has_permission: "The user has the permission",
    _account_allowed: "The account is allowed",
}
_AFTER_GRANTING = {_not_paused: "Nothing is paused"} | CALLER_CHECKS
CHECKS = ROLE_CHECKS | _AFTER_GRANTING
# A pause passes. Whoever weighs a change during one needs to know what will hold after it.
LASTING_CHECKS = ROLE_CHECKS | CALLER_CHECKS

UNKNOWN = Decision(Reason.UNKNOWN_TOOL, "No source offers a tool of that name.")


def demands(tool: Tool) -> tuple[object, ...]:
    """All that CALLER_CHECKS read from a tool."""
    source = tool.settings
    return (
        tool.scope,
        tool.superuser_only,
        tool.permission,
        source.needs_user_credential,
        source.learns_account,
    )


def decide(
    snapshot: Snapshot, caller: Caller, tool: Tool | None, checks: Iterable[Check] = CHECKS
) -> Decision:
    if tool is None:
        return UNKNOWN
    for check in checks:
        if refusal := check(snapshot, caller, tool):
            return refusal
    if tool.system:
        return Decision(None, "System tools are in every catalog.")
    pattern = snapshot.role(caller.role).allowed[tool.key]
    return Decision(None, f"Role {caller.role} allows {pattern}", f"roles.{caller.role}")


def granted(snapshot: Snapshot, role: str) -> list[Tool]:
    """The most that any caller with this role can have in its catalog, in order of name."""
    if role not in snapshot.granted:
        caller, tools = Caller(role), snapshot.tools
        keys = snapshot.role(role).allowed | dict.fromkeys(tool.key for tool in tools.system)
        candidates = sorted((tools.by_key[key] for key in keys), key=lambda tool: tool.name)
        snapshot.granted[role] = [
            tool for tool in candidates if decide(snapshot, caller, tool, ROLE_CHECKS).allowed
        ]
    return snapshot.granted[role]


def visible(snapshot: Snapshot, caller: Caller) -> list[Tool]:
    """The tools that this caller may use now."""
    tools = granted(snapshot, caller.role)
    return [tool for tool in tools if decide(snapshot, caller, tool, _AFTER_GRANTING).allowed]
