"""What agents could call at a moment in the past, and what changed between two."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import ColumnElement, case, select

from ..identity.keys import count_keys, keys_where
from ..policy.decision import granted
from ..policy.impact import impact
from ..policy.snapshot import Snapshot
from ..policy.tool import Tool
from ..store.models.access import Key
from ..store.revisions import revision_at
from ..store.store import Store
from .gateway import Gateway
from .hindsight import past_snapshot

_REVOKED_FIRST = Key.revoked_at <= Key.expires_at
_END = case((_REVOKED_FIRST, Key.revoked_at), else_=Key.expires_at)


@dataclass(frozen=True)
class Standing:
    store: Store
    at: datetime
    snapshot: Snapshot

    def tools(self, agent: str) -> list[Tool]:
        """Without the built-in ones, which reach nothing by themselves."""
        config = self.snapshot.policy.agents.get(agent)
        return [tool for tool in granted(self.snapshot, config.role) if not tool.built_in] if config else []

    @cached_property
    def key_counts(self) -> Counter[str]:
        return count_keys(self.store, self._key_worked())

    def working_keys(self, agent: str, limit: int | None = None) -> list[Key]:
        return keys_where(self.store, Key.agent == agent, self._key_worked(), limit=limit)

    def _key_worked(self) -> ColumnElement[bool]:
        return (Key.created_at <= self.at) & (self.at < _END)

    def is_paused(self, agent: str) -> bool:
        policy = self.snapshot.policy
        return agent in policy.agents and (policy.paused or policy.agents[agent].paused)


class Difference(NamedTuple):
    agent: str
    events: list[tuple[str, str]]  # Such as ("role changed", "support → sales").
    gained: list[Tool]
    lost: list[Tool]


def standing_at(gateway: Gateway, at: datetime) -> Standing:
    with gateway.store.read() as session:
        revision = revision_at(session, at)
    return Standing(gateway.store, at, past_snapshot(gateway, revision))


def differences(before: Standing, after: Standing) -> Iterator[Difference]:
    old, new = before.snapshot.policy.agents, after.snapshot.policy.agents
    shifts = {each.entry: each for each in impact(before.snapshot, after.snapshot)}
    of_keys = _key_events(before, after)
    for agent in sorted({*old, *new, *of_keys}):
        if agent in old and agent in new:
            shift = shifts.get(
                f"roles.{new[agent].role}" if old[agent].role == new[agent].role else f"agents.{agent}"
            )
            sides = (shift.gained, shift.lost) if shift else ([], [])
            gained, lost = ([tool for tool in side if not tool.built_in] for side in sides)
        else:
            gained, lost = after.tools(agent), before.tools(agent)
        events = [*_agent_events(before, after, agent), *of_keys.get(agent, ())]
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


def _key_events(before: Standing, after: Standing) -> dict[str, list[tuple[str, str]]]:
    """By agent. Also of keys that came and went in between."""
    is_made, has_ended = ((time > before.at) & (time <= after.at) for time in (Key.created_at, _END))
    query = select(Key.agent, Key.prefix, is_made, has_ended, _REVOKED_FIRST).where(is_made | has_ended)
    events = defaultdict(list)
    with after.store.read() as session:
        for agent, prefix, made, ended, revoked in session.execute(query.order_by(Key.created_at)):
            if made:
                events[agent].append(("key made", prefix))
            if ended:
                events[agent].append(("key revoked" if revoked else "key expired", prefix))
    return events
