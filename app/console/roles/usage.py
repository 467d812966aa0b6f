"""What the agents of a role called, and what they were refused."""

from collections import Counter
from datetime import timedelta
from typing import NamedTuple

from ... import clock
from ...audit.entry import Outcome
from ...audit.usage import CallGroup, call_groups
from ...front import current_gateway
from ...policy.decision import HIDDEN, Reason, granted
from ...policy.snapshot import Snapshot


class Usage(NamedTuple):
    used: Counter[str]  # Calls by the key of the tool.
    refused: list[CallGroup]  # One for each tool and reason, the most frequent first.


def usage_of(snapshot: Snapshot, role: str, days: int) -> Usage:
    """Refusals of a tool that the role has been given since are left out."""
    since, has = clock.now() - timedelta(days=days), {tool.key for tool in granted(snapshot, role)}
    used: Counter[str] = Counter()
    refused: dict[tuple[str, str | None], CallGroup] = {}
    for group in sorted(
        call_groups(current_gateway().store, since, snapshot.agents_of(role)),
        key=lambda each: each.example_id,
    ):
        key = group.tool.lower()
        if group.outcome != Outcome.REFUSED:
            used[key] += group.calls
        elif group.reason in tuple(Reason) and not (group.reason in HIDDEN and key in has):
            earlier = refused.get((key, group.reason), group._replace(calls=0))
            refused[key, group.reason] = group._replace(calls=group.calls + earlier.calls)
    return Usage(used, sorted(refused.values(), key=lambda each: -each.calls))
