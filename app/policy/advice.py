"""What each pattern of a role does, and how the role could be tighter."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from .caller import Caller
from .decision import ROLE_CHECKS, Decision, Reason, decide, granted
from .patterns import is_one_pattern
from .snapshot import Snapshot
from .tool import Tool


@dataclass(frozen=True)
class Reach:
    pattern: str
    denies: bool
    matched: list[Tool]
    effective: list[Tool]  # Those that it grants, or would be granted if no pattern denied them.
    fault: str  # Why the role would be the same without it, for the tools there are now.


@dataclass(frozen=True)
class Anatomy:
    patterns: list[Reach]
    withheld: dict[Decision, list[Tool]]  # Tools that an allow pattern matches in vain, by the cause.


def anatomy(snapshot: Snapshot, name: str) -> Anatomy:
    role, caller, by_key = snapshot.role(name), Caller(name), snapshot.tools.by_key
    usable = {tool.key for tool in granted(snapshot, name)}
    withheld: dict[Decision, list[Tool]] = {}
    denied = set()
    for key in sorted((role.allowed.keys() | {tool.key for tool in snapshot.tools.system}) - usable):
        tool = by_key[key]
        decision = decide(snapshot, caller, tool, ROLE_CHECKS)
        if decision.reason is Reason.DENIED_BY_ROLE:
            denied.add(key)
        if decision.reason is not Reason.NOT_IN_ROLE:
            withheld.setdefault(_cause(decision), []).append(tool)
    return Anatomy([*_allowing(snapshot, name, usable), *_denying(snapshot, name, denied)], withheld)


_CAUSES = {
    Reason.DISABLED: Decision(Reason.DISABLED, "Not enabled, for any role."),
    Reason.UNREVIEWED: Decision(Reason.UNREVIEWED, "New or changed at the source, and waiting for review."),
    Reason.RIGHTS_UNDECLARED: Decision(Reason.RIGHTS_UNDECLARED, "No permission is declared."),
}


def _cause(decision: Decision) -> Decision:
    """Refusals that speak of one tool each are put together."""
    return _CAUSES.get(decision.reason, decision) if decision.reason else decision


def _allowing(snapshot: Snapshot, name: str, usable: set[str]) -> list[Reach]:
    role = snapshot.role(name)
    matched = {pattern: snapshot.tools.matching(pattern) for pattern in role.config.allowed_tools}
    chosen = {pattern: [tool for tool in tools if not tool.system] for pattern, tools in matched.items()}
    shadowed = _shadowed(chosen)
    found = []
    for pattern, tools in chosen.items():
        if not tools:
            fault = "System tools need no pattern." if matched[pattern] else "It matches no tool."
        elif all(tool.key in role.denied for tool in tools):
            fault = "All that it matches is denied."
        else:
            fault = "Other patterns allow all that it matches." if pattern in shadowed else ""
        found.append(Reach(pattern, False, tools, [tool for tool in tools if tool.key in usable], fault))
    return found


def _denying(snapshot: Snapshot, name: str, denied: set[str]) -> list[Reach]:
    role = snapshot.role(name)
    matched = {
        pattern: [
            tool
            for tool in snapshot.tools.matching(pattern)
            if not tool.system or role.denied.get(tool.key) == pattern
        ]
        for pattern in role.config.denied_tools
    }
    shadowed = _shadowed(matched)
    found = []
    for pattern, tools in matched.items():
        fault = "Other patterns deny all that it matches." if pattern in shadowed else ""
        removed = [tool for tool in tools if tool.key in denied]
        found.append(Reach(pattern, True, tools, removed, fault if tools else "It matches no tool."))
    return found


def _shadowed(matched: dict[str, list[Tool]]) -> set[str]:
    """Patterns that could all go together. Of two that match alike, the later goes."""
    cover = Counter(tool for tools in matched.values() for tool in tools)
    spare = set()
    widest_first = sorted(matched, key=lambda pattern: -len(matched[pattern]))
    for pattern in reversed(widest_first):
        if all(cover[tool] > 1 for tool in matched[pattern]):
            spare.add(pattern)
            cover.subtract(matched[pattern])
    return spare


def unused(snapshot: Snapshot, name: str, used: Collection[str]) -> list[Tool]:
    """`used` has the keys of tools. Writes come first."""
    idle = (tool for tool in granted(snapshot, name) if not tool.system and tool.key not in used)
    return sorted(idle, key=lambda tool: tool.method.is_read)


def tightened(snapshot: Snapshot, name: str, used: Collection[str]) -> dict[str, Any]:
    """The fields that leave a role only the tools it has used.

    It can gain nothing, now or later: denies stay, and a pattern gives way only to names that it matches.
    """
    role = snapshot.role(name)
    kept = {tool.key for tool in granted(snapshot, name) if tool.key in used}
    patterns: list[str] = []
    waiting = set(kept)
    for pattern in role.config.allowed_tools:
        matched = [tool for tool in snapshot.tools.matching(pattern) if not tool.system]
        names = [tool.name for tool in matched if tool.key in waiting]
        whole = all(tool.key in kept for tool in matched) or not all(map(_is_literal, names))
        patterns += [pattern] if names and whole else names
        waiting.difference_update(tool.key for tool in matched)
    rules = [rule.plain() for rule in role.config.auto_approve if rule.tool.lower() in kept]
    return {"allowed_tools": patterns, "auto_approve": rules}


def _is_literal(name: str) -> bool:
    return "*" not in name and is_one_pattern(name)
