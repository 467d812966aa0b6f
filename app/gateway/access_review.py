"""What agents could call at a moment in the past, and what changed between two."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from ..identity.keys import keys_of
from ..policy.decision import granted
from ..policy.impact import impact
from ..policy.snapshot import Snapshot
from ..policy.tool import Tool
from ..store.models.access import Key
from ..store.revisions import revision_at
from .gateway import Gateway
from .hindsight import past_snapshot


@dataclass(frozen=True)
class Standing:
    at: datetime
    snapshot: Snapshot
    keys: dict[str, list[Key]]  # By agent: all that were made by then, oldest first.

    def tools(self, agent: str) -> list[Tool]:
        """Without the built-in ones, which reach nothing by themselves."""
        config = self.snapshot.policy.agents.get(agent)
        return [tool for tool in granted(self.snapshot, config.role) if not tool.built_in] if config else []

    def working_keys(self, agent: str) -> list[Key]:
        return [key for key in self.keys.get(agent, ()) if _end(key) > self.at]

    def is_paused(self, agent: str) -> bool:
        policy = self.snapshot.policy
        return agent in policy.agents and (policy.paused or policy.agents[agent].paused)


class Difference(NamedTuple):
    agent: str
    events: list[tuple[str, str]]  # Such as ("role changed", "support → sales").
    gained: list[Tool]
    lost: list[Tool]


def standing_at(gateway: Gateway, at: datetime) -> Standing:
    keys = defaultdict(list)
    with gateway.store.read() as session:
        revision = revision_at(session, at)
    for key in reversed(keys_of(gateway.store)):
        if key.created_at <= at:
            keys[key.agent].append(key)
    return Standing(at, past_snapshot(gateway, revision), keys)


def differences(before: Standing, after: Standing) -> Iterator[Difference]:
    old, new = before.snapshot.policy.agents, after.snapshot.policy.agents
    shifts = {each.entry: each for each in impact(before.snapshot, after.snapshot)}
    for agent in sorted({*old, *new, *after.keys}):
        if agent in old and agent in new:
            shift = shifts.get(
                f"roles.{new[agent].role}" if old[agent].role == new[agent].role else f"agents.{agent}"
            )
            sides = (shift.gained, shift.lost) if shift else ([], [])
            gained, lost = ([tool for tool in side if not tool.built_in] for side in sides)
        else:
            gained, lost = after.tools(agent), before.tools(agent)
        events = [*_agent_events(before, after, agent), *_key_events(before, after, agent)]
        if events or gained or lost:
            yield Difference(agent, events, gained, lost)


def _agent_events(before: Standing, after: Standing, agent: str) -> Iterator[tuple[str, str]]:
    old, new = (each.snapshot.policy.agents.get(agent) for each in (before, after))
    if old and new and old.role != new.role:
        yield "role changed", f"{old.role} → {new.role}"
    elif new and not old:
        yield "added with role", new.role
    elif old and not new:
        yield "removed from role", old.role
    if new and before.is_paused(agent) != after.is_paused(agent):
        yield "paused" if after.is_paused(agent) else "resumed", ""


def _key_events(before: Standing, after: Standing, agent: str) -> Iterator[tuple[str, str]]:
    """Also of keys that came and went in between."""
    for key in after.keys.get(agent, ()):
        if key.created_at > before.at:
            yield "key made", key.prefix
        if before.at < _end(key) <= after.at:
            yield "key revoked" if _end(key) == key.revoked_at else "key expired", key.prefix


def _end(key: Key) -> datetime:
    return min(key.expires_at, key.revoked_at or key.expires_at)
