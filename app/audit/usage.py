"""What agents tried to call, in groups, for replaying under another policy. Each attempt counts once."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, bindparam, func, select

from ..store.models.log import LogEntry, LogGroup, LogMember
from ..store.sql import MOST_PARAMETERS, batches
from ..store.store import Store
from .entry import Kind
from .summaries import unfolded
from .tables import READABLE, id_range, last_folded, snapshot

_ROWS_AT_ONCE = 2000

# The group's id, the entry's id, its attempts, user and account, and its detail and arguments as JSON.
LoggedCall = Sequence[Any]


class CallGroup(NamedTuple):
    agent: str
    tool: str
    outcome: str  # Of the attempt's first entry: `started` or `held` for a write that was allowed.
    reason: str | None
    calls: int
    example_id: int  # The newest entry.
    id: int


_NAMES = [LogGroup.__table__.c[name] for name in CallGroup._fields[:-3]]
_STORED = LogGroup.__table__.c.keys()[1:]
_TEXTS = READABLE["detail"], READABLE["arguments"]


def entries_since(store: Store, since: datetime) -> int:
    with snapshot(store) as connection:
        return len(id_range(connection, since))


def call_groups(store: Store, since: datetime, agents: Collection[str]) -> Iterable[CallGroup]:
    """Calls that named no tool are left out."""
    with snapshot(store) as connection:
        ids = id_range(connection, since)
        figures = func.sum(LogMember.attempts), func.max(LogMember.entry_id)
        wanted = select(*_NAMES, *figures, LogGroup.id).where(
            LogMember.group_id == LogGroup.id,
            *_attempts(ids),
            LogGroup.kind == Kind.CALL,
            LogGroup.agent.in_(agents),
            LogGroup.tool.is_not(None),
        )
        # In the order of the index on agents, which saves sorting every member.
        rows = connection.execute(wanted.group_by(LogGroup.agent, LogGroup.id)).all()
        tail = unfolded(store, connection, ids.start - 1)
    groups = {group.id: group for group in map(CallGroup._make, rows)}
    for group_id, id, attempts, *_ in tail.members:
        names = dict(zip(_STORED, tail.groups[group_id], strict=True))
        if attempts and names["tool"] and names["agent"] in agents:
            calls = attempts + (groups[group_id].calls if group_id in groups else 0)
            groups[group_id] = CallGroup._make([*(names[each.name] for each in _NAMES), calls, id, group_id])
    return groups.values()


def calls_in(
    store: Store, since: datetime, groups: Collection[int], users: Collection[str] | None = None
) -> Iterator[tuple[int, Iterable[LoggedCall]]]:
    """Those groups' ids, each with its calls, or only the calls for `users`. A group may come in parts."""
    if not groups:
        return
    with snapshot(store) as connection:
        ids = id_range(connection, since)
        member = LogMember.group_id, LogMember.entry_id
        folded = (
            select(*member, LogMember.attempts, LogMember.user, LogMember.account, *_TEXTS)
            .join_from(LogMember, LogEntry, LogEntry.id == LogMember.entry_id)
            .where(LogMember.group_id.in_(bindparam("groups", expanding=True)), *_attempts(ids))
            .order_by(*member)
        )
        if users is not None and len(users) <= MOST_PARAMETERS:
            folded = folded.where(LogMember.user.in_(users))

        def parts() -> Iterator[Sequence[LoggedCall]]:
            for some in batches(sorted(groups)):
                yield from connection.execute(folded, {"groups": some}).partitions(_ROWS_AT_ONCE)
            newest = LogEntry.id > last_folded(connection), LogEntry.kind == Kind.CALL
            texts = {
                id: rest for id, *rest in connection.execute(select(LogEntry.id, *_TEXTS).where(*newest))
            }
            yield [
                (group_id, id, attempts, user, account, *texts[id])
                for group_id, id, attempts, _, user, account in sorted(
                    unfolded(store, connection, ids.start - 1).members
                )
                if attempts and group_id in groups
            ]

        for rows in parts():
            yield from groupby(
                rows if users is None else (row for row in rows if row[3] in users), itemgetter(0)
            )


def _attempts(ids: range) -> list[ColumnElement[bool]]:
    return [LogMember.entry_id >= ids.start, LogMember.attempts > 0]
