"""Trying a proposal against the calls in the log."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ... import clock, jsontext
from ...audit.rows import read_json
from ...audit.usage import CallGroup, Sent, call_arguments, call_groups
from ...identity.keys import keys_of
from ...identity.users import find_user
from ...policy.caller import Caller, User
from ...policy.decision import Decision, Reason
from ...policy.document import UserConfig
from ...policy.entries import plain
from ...policy.impact import touched_tools
from ...policy.replay import Retrial, with_token_scope
from ...policy.snapshot import Snapshot
from ..admission import caller_for
from .proposal import Proposal

if TYPE_CHECKING:
    from ..gateway import Gateway

WINDOW = timedelta(days=30)
_NEVER_RUN = (Reason.INVALID_ARGUMENTS, "rate_limited", "forbidden")  # Whatever the policy says.
_SAME = "same"
_Sides = tuple[Retrial, Retrial]  # As things are, and as they would be.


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

    def weigh(self, group: CallGroup, was: Decision | None, would: Decision | None) -> None:
        if was is None or would is None:
            self.undecidable.add(group, "A rule needs an argument that the log masked or cut.")
        elif was.allowed != would.allowed:
            (self.newly_allowed if would.allowed else self.newly_refused).add(group, would.rule)


def replay(
    gateway: Gateway, proposal: Proposal, window: timedelta = WINDOW, roles: Collection[str] = ()
) -> Replay:
    """The calls of `roles` are counted even if the change leaves those roles as they are."""
    return _Replayer(gateway, proposal).run(clock.now() - window, roles)


class _Replayer:
    def __init__(self, gateway: Gateway, proposal: Proposal) -> None:
        self.store, self.before, self.after = gateway.store, proposal.before, proposal.after
        self.tools = touched_tools(self.before, self.after)
        self.users = {change.name: change.after for change in proposal.user_changes}
        self.agents = {
            name
            for name in self.before.policy.agents
            if not jsontext.same(*(_role_of(each, name) for each in (self.before, self.after)))
        }
        self.keys = cache(lambda agent: {key.prefix: key for key in keys_of(self.store, agent)})
        self.user = cache(lambda name: find_user(self.store, name) or User(name))
        self.alike: dict[object, _Sides] = {}
        self.verdict = lru_cache(4096)(_verdict)

    def run(self, since: datetime, roles: Collection[str]) -> Replay:
        everyone = self.before.policy.agents
        agents = self.agents | {
            name for name, agent in everyone.items() if self.tools or self.users or agent.role in roles
        }
        result, undecided = Replay(), {}
        for group in call_groups(self.store, since, agents):
            result.calls += group.calls
            if self._may_differ(group):
                old, new = self._callers(group)
                was, would = Retrial(self.before, old, group.tool), Retrial(self.after, new, group.tool)
                if not was.tests and not would.tests:
                    result.weigh(group, was.decision, would.decision)
                elif not (was.tests and would.tests and jsontext.same(_tests_of(was), _tests_of(would))):
                    undecided[group.id] = group, (was, would)
        if undecided:
            for id, sent in call_arguments(self.store, since, undecided):
                self._weigh_each(result, sent, *undecided[id])
        return result

    def _weigh_each(self, result: Replay, sent: list[Sent], group: CallGroup, sides: _Sides) -> None:
        """Arguments repeat, also among tools and agents, so each verdict is worked out once if it can be."""
        alike = self.alike.setdefault((sides[0].question(), sides[1].question()), sides)
        by_verdict: defaultdict[str, list[Sent]] = defaultdict(list)
        for entry in sent:
            by_verdict[self.verdict(alike, entry[2])].append(entry)
        for verdict, entries in by_verdict.items():
            if verdict != _SAME:
                id, _, text, _ = entries[-1]
                part = group._replace(calls=sum(entry[1] for entry in entries), example_id=id)
                result.weigh(part, *_decisions(sides, text))

    def _may_differ(self, group: CallGroup) -> bool:
        reached = group.agent in self.agents or group.tool.lower() in self.tools or group.user in self.users
        return reached and group.reason not in _NEVER_RUN

    def _callers(self, group: CallGroup) -> tuple[Caller, Caller | None]:
        key = self.keys(group.agent).get(group.key) if group.key else None
        user = self.user(group.user) if group.user else None
        tool = None if group.reason == Reason.MISSING_SCOPE else self.before.tools.get(group.tool)
        old = with_token_scope(caller_for(self.before, group.agent, key, user, group.account), tool)
        if group.agent not in self.after.policy.agents:
            return old, None
        if user and user.name in self.users:
            config = UserConfig.model_validate(self.users[user.name])
            user = replace(user, permissions=tuple(config.permissions), superuser=config.superuser)
        return old, with_token_scope(caller_for(self.after, group.agent, key, user, group.account), tool)


def _decisions(sides: _Sides, text: str | None) -> list[Decision | None]:
    arguments = read_json(text)
    return [side.given(arguments if isinstance(arguments, dict) else None) for side in sides]


def _verdict(sides: _Sides, text: str | None) -> str:
    was, would = _decisions(sides, text)
    if was is None or would is None:
        return "undecidable"
    return _SAME if was.allowed == would.allowed else "allowed" if would.allowed else "refused"


def _tests_of(retrial: Retrial) -> list[object]:
    return [[path, plain(test)] for path, test in retrial.tests]


def _role_of(snapshot: Snapshot, agent: str) -> object:
    config = snapshot.policy.agents.get(agent)
    return config and plain(snapshot.policy.roles[config.role])
