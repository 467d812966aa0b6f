"""Who gains and who loses which tools between two snapshots."""

from dataclasses import dataclass
from functools import cached_property

from ..tools.methods import Method
from .caller import Caller
from .decision import ROLE_CHECKS, decide, demands, granted
from .snapshot import Snapshot
from .tool import Tool


@dataclass(frozen=True)
class Shift:
    """What one role, or one agent that changes role, gains and loses."""

    entry: str  # `roles.support` or `agents.helpdesk`
    gained: list[Tool]
    lost: list[Tool]

    @cached_property
    def gained_writes(self) -> list[Tool]:
        return [tool for tool in self.gained if not tool.method.is_read]

    @cached_property
    def gained_reads(self) -> list[Tool]:
        return [tool for tool in self.gained if tool.method.is_read]


def shift(entry: str, had: list[Tool], has: list[Tool]) -> Shift:
    old, new = {tool.key for tool in had}, {tool.key for tool in has}
    return Shift(
        entry, [tool for tool in has if tool.key not in old], [tool for tool in had if tool.key not in new]
    )


def impact(before: Snapshot, after: Snapshot) -> list[Shift]:
    touched = touched_tools(before, after)
    shifts = []
    for name in sorted(before.policy.roles | after.policy.roles):
        if before.policy.roles.get(name) != after.policy.roles.get(name):
            had, has = granted(before, name), granted(after, name)
        else:
            had, has = _granted_among(before, name, touched), _granted_among(after, name, touched)
        shifts.append(shift(f"roles.{name}", had, has))
    for name, agent in sorted(after.policy.agents.items()):
        old = before.policy.agents.get(name)
        if old and old.role != agent.role:
            shifts.append(shift(f"agents.{name}", granted(before, old.role), granted(after, agent.role)))
    return [each for each in shifts if each.gained or each.lost]


def touched_tools(before: Snapshot, after: Snapshot) -> set[str]:
    """The keys of the only tools on which an unchanged role can decide differently."""
    old, new = before.tools.by_key, after.tools.by_key
    keys: set[str] = set()
    if old is not new:
        remade = (key for key in old.keys() & new.keys() if old[key] is not new[key])
        keys = (old.keys() ^ new.keys()) | {
            key for key in remade if _standing(old[key]) != _standing(new[key])
        }
    one, other = (Method if each.policy.methods is None else each.policy.methods for each in (before, after))
    if methods := set(one) ^ set(other):
        keys.update(tool.key for tool in after.tools if tool.method in methods)
    return keys


def _standing(tool: Tool) -> tuple[object, ...]:
    """All that any check or argument rule reads from a tool."""
    settings = tool.settings
    return (
        (tool.definition.unreviewed, tool.enabled, tool.method, tool.system),
        settings.methods is None or tool.method in settings.methods,
        (tool.rights, demands(tool)),
        tool.definition.page_size and settings.page_limit,
    )


def _granted_among(snapshot: Snapshot, role: str, keys: set[str]) -> list[Tool]:
    if not keys:
        return []
    caller, by_key = Caller(role), snapshot.tools.by_key
    near = keys & (snapshot.role(role).allowed.keys() | {tool.key for tool in snapshot.tools.system})
    tools = sorted((by_key[key] for key in near), key=lambda tool: tool.name)
    return [tool for tool in tools if decide(snapshot, caller, tool, ROLE_CHECKS).allowed]
