"""Trying a proposal against the calls in the log."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from ... import clock, jsontext
from ...audit.entry import Outcome
from ...audit.rows import read_detail, whole_arguments
from ...audit.usage import CallGroup, LoggedCall, call_groups, calls_in
from ...identity.keys import find_key
from ...identity.users import find_user
from ...policy.caller import Caller, User
from ...policy.decision import ROLE_CHECKS, Reason, demands
from ...policy.document import UserConfig
from ...policy.entries import plain
from ...policy.impact import touched_tools
from ...policy.replay import Logged, Retrial, with_token_scope
from ...policy.snapshot import Snapshot
from ..admission import caller_for
from .proposal import Proposal

if TYPE_CHECKING:
    from ..gateway import Gateway

WINDOW = timedelta(days=30)
# Whatever the policy says.
_NEVER_RUN = (Reason.INVALID_ARGUMENTS, "bad_request", "too_large", "rate_limited", "forbidden")
_REMEMBERED = 20_000
_Sides = tuple[Retrial, Retrial]  # As things are, and as they would be.
_Verdicts = tuple[bool | None, bool | None]


class Example(NamedTuple):
    agent: str
    tool: str
    calls: int
    entry_id: int
    rule: str


@dataclass
class Tally:
    examples: dict[tuple[str, str], Example] = field(default_factory=dict)

    def add(self, group: CallGroup, rule: str) -> None:
        earlier = self.examples.get((group.agent, group.tool))
        calls = group.calls + (earlier.calls if earlier else 0)
        self.examples[group.agent, group.tool] = Example(
            group.agent, group.tool, calls, group.example_id, rule
        )

    @property
    def calls(self) -> int:
        return sum(example.calls for example in self.examples.values())

    def by_agent(self) -> list[tuple[str, int]]:
        counts: Counter[str] = Counter()
        for example in self.examples.values():
            counts[example.agent] += example.calls
        return counts.most_common()

    def most_common(self, count: int = 5) -> list[Example]:
        return sorted(self.examples.values(), key=lambda example: -example.calls)[:count]


@dataclass
class Replay:
    """Calls by the agents that the change can affect, decided as things are and as they would be."""

    calls: int = 0
    newly_refused: Tally = field(default_factory=Tally)
    newly_allowed: Tally = field(default_factory=Tally)
    undecidable: Tally = field(default_factory=Tally)  # A rule needs an argument that was masked or cut.


def replay(
    gateway: Gateway, proposal: Proposal, window: timedelta = WINDOW, roles: Collection[str] = ()
) -> Replay:
    """The calls of `roles` are counted even if the change leaves those roles as they are."""
    return _Replayer(gateway, proposal).run(clock.now() - window, roles)


class _Replayer:
    """Calls are weighed by the group, unless the verdict hangs on who made each or on what it sent."""

    def __init__(self, gateway: Gateway, proposal: Proposal) -> None:
        self.store, self.before, self.after = gateway.store, proposal.before, proposal.after
        self.tools = touched_tools(self.before, self.after)
        # A tool that was unknown at the time is in the log as the agent spelled it.
        known = (each.tools.by_key.get(key) for each in (self.before, self.after) for key in self.tools)
        self.tools |= {tool.wire_name.lower() for tool in known if tool}
        self.users = {change.name: change.after for change in proposal.user_changes}
        self.agents = {
            name
            for name in self.before.policy.agents
            if not jsontext.same(*(_role_of(each, name) for each in (self.before, self.after)))
        }
        self.key = lru_cache(_REMEMBERED)(partial(find_key, self.store))
        self.user = lru_cache(_REMEMBERED)(partial(find_user, self.store))
        self.by_caller = lru_cache(_REMEMBERED)(self._by_caller)
        self.result = Replay()

    def run(self, since: datetime, roles: Collection[str]) -> Replay:
        everyone = self.before.policy.agents
        agents = self.agents | {
            name for name, agent in everyone.items() if self.tools or self.users or agent.role in roles
        }
        whole: dict[int, tuple[CallGroup, _Sides]] = {}  # Groups whose every call must be read.
        of_users: dict[int, CallGroup] = {}  # Those that differ only for the users who change.
        for group in call_groups(self.store, since, agents):
            self.result.calls += group.calls
            if group.reason in _NEVER_RUN:
                continue
            if group.agent in self.agents or group.tool.lower() in self.tools:
                was, would = sides = self._by_role(group)
                differ, has_details = not was.agrees_with(would), was.tests or would.tests or self.users
                if (differ and has_details) or self._rights_in_doubt(group, sides):
                    whole[group.id] = group, sides
                elif differ:
                    self._count(group, sides, (was.decision.allowed, would.decision.allowed), None)
            if self.users and group.id not in whole:
                of_users[group.id] = group
        for id, calls in calls_in(self.store, since, whole):
            self._weigh_each(calls, *whole[id])
        for id, calls in calls_in(self.store, since, of_users, self.users):
            self._weigh_each(calls, of_users[id], self._by_role(of_users[id]))
        return self.result

    def _rights_in_doubt(self, group: CallGroup, by_role: _Sides) -> bool:
        """A caller who met a tool's demands is taken to meet them still, unless the change alters them."""
        if not any(side.decision.allowed for side in by_role):
            return False
        old, new = (each.tools.get(group.tool) for each in (self.before, self.after))
        has_met = group.outcome != Outcome.REFUSED or group.reason == Reason.RULE_FAILED
        return not has_met or bool(old and new and demands(old) != demands(new))

    def _weigh_each(self, calls: Iterable[LoggedCall], group: CallGroup, by_role: _Sides) -> None:
        in_doubt = self._rights_in_doubt(group, by_role)
        found: dict[_Verdicts, tuple[int, int, _Sides, Logged]] = {}
        for _, id, attempts, user, account, detail, text in calls:
            sides: _Sides | None = by_role
            if in_doubt or user in self.users:
                sides = self.by_caller(group, str(read_detail(detail).get("key", "")), user, account)
            if sides:
                arguments = whole_arguments(detail, text)
                was, would = verdicts = sides[0].allows(arguments), sides[1].allows(arguments)
                if was is None or was is not would:
                    found[verdicts] = attempts + found.get(verdicts, (0,))[0], id, sides, arguments
        for verdicts, (count, id, sides, arguments) in found.items():
            self._count(group._replace(calls=count, example_id=id), sides, verdicts, arguments)

    def _count(self, group: CallGroup, sides: _Sides, verdicts: _Verdicts, arguments: Logged) -> None:
        if None not in verdicts and (would := sides[1].given(arguments)):
            (self.result.newly_allowed if would.allowed else self.result.newly_refused).add(group, would.rule)
        else:
            self.result.undecidable.add(group, "A rule needs an argument that the log masked or cut.")

    def _by_role(self, group: CallGroup) -> _Sides:
        def retrial(snapshot: Snapshot) -> Retrial:
            agent = snapshot.policy.agents.get(group.agent)
            return Retrial(snapshot, Caller(agent.role) if agent else None, group.tool, ROLE_CHECKS)

        return retrial(self.before), retrial(self.after)

    def _by_caller(
        self, group: CallGroup, prefix: str, name: str | None, account: str | None
    ) -> _Sides | None:
        """With today's key and user. None if the change makes no difference to this caller."""
        key, user = self.key(prefix) if prefix else None, self.user(name) if name else None
        tool = None if group.reason == Reason.MISSING_SCOPE else self.before.tools.get(group.tool)

        def retrial(snapshot: Snapshot, user: User | None) -> Retrial:
            is_gone = group.agent not in snapshot.policy.agents or (name and not user)
            caller = None if is_gone else caller_for(snapshot, group.agent, key, user, account)
            return Retrial(snapshot, caller and with_token_scope(caller, tool), group.tool)

        was = retrial(self.before, user)
        would = retrial(self.after, self._edited(name, user) if name and name in self.users else user)
        return None if was.agrees_with(would) else (was, would)

    def _edited(self, name: str, user: User | None) -> User | None:
        if (fields := self.users[name]) is None:
            return None
        config = UserConfig.model_validate(fields)
        return replace(user or User(name), permissions=tuple(config.permissions), superuser=config.superuser)


def _role_of(snapshot: Snapshot, agent: str) -> object:
    config = snapshot.policy.agents.get(agent)
    return config and plain(snapshot.policy.roles[config.role])
