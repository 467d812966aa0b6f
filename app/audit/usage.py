"""What agents tried to call, in groups, for replaying under another policy. Each attempt counts once."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, bindparam, case, func, select

from ..store.models.log import LogEntry, LogGroup, LogMember
from ..store.store import Store
from .entry import Kind
from .rows import ARGUMENTS_CUT
from .summaries import unfolded
from .tables import id_range, last_folded, snapshot

_GROUPS_AT_ONCE, _ROWS_AT_ONCE = 500, 2000

# An entry's id, its attempts, its arguments as JSON (masked, or None unless kept whole) and its group's id.
Sent = Sequence[Any]


class CallGroup(NamedTuple):
    agent: str
    role: str | None
    user: str | None
    account: str | None
    tool: str
    key: str | None
    outcome: str  # Of the attempt's first entry: `started` or `held` for a write that was allowed.
    reason: str | None
    calls: int
    example_id: int  # The newest entry.
    id: int


_NAMES = [LogGroup.__table__.c[name] for name in CallGroup._fields[:-3]]
_STORED = [column.name for column in LogGroup.__table__.c][1:]


def entries_since(store: Store, since: datetime) -> int:
    with snapshot(store) as connection:
        return len(id_range(connection, since))


def call_groups(store: Store, since: datetime, agents: Collection[str] | None = None) -> Iterable[CallGroup]:
    """Calls that named no known agent, or no tool, are left out."""
    with snapshot(store) as connection:
        ids = id_range(connection, since)
        figures = func.sum(LogMember.attempts), func.max(LogMember.entry_id)
        wanted = select(*_NAMES, *figures, LogGroup.id).where(
            LogMember.group_id == LogGroup.id,
            *_attempts(ids),
            LogGroup.kind == Kind.CALL,
            LogGroup.agent.is_not(None) if agents is None else LogGroup.agent.in_(agents),
            LogGroup.tool.is_not(None),
        )
        # In the order of the index on agents, which saves sorting every member.
        rows = connection.execute(wanted.group_by(LogGroup.agent, LogGroup.id)).all()
        tail = unfolded(store, connection, ids.start - 1)
    groups = {group.id: group for group in map(CallGroup._make, rows)}
    for group_id, id, attempts in tail.members:
        names = dict(zip(_STORED, tail.groups[group_id], strict=True))
        if attempts and names["agent"] and names["tool"] and (agents is None or names["agent"] in agents):
            calls = attempts + (groups[group_id].calls if group_id in groups else 0)
            groups[group_id] = CallGroup._make([*(names[each.name] for each in _NAMES), calls, id, group_id])
    return groups.values()


def call_arguments(
    store: Store, since: datetime, groups: Collection[int]
) -> Iterator[tuple[int, list[Sent]]]:
    """The ids of some of those groups, with their entries. A group may come in several parts."""
    with snapshot(store) as connection:
        ids = id_range(connection, since)
        is_cut = LogEntry.detail.contains(f'"{ARGUMENTS_CUT}":', autoescape=True)
        kept = case((is_cut, None), else_=LogEntry.arguments)
        folded = (
            select(LogMember.entry_id, LogMember.attempts, kept, LogMember.group_id)
            .join_from(LogMember, LogEntry, LogEntry.id == LogMember.entry_id)
            .where(LogMember.group_id.in_(bindparam("groups", expanding=True)), *_attempts(ids))
            .order_by(LogMember.group_id, LogMember.entry_id)
        )
        tail = select(LogEntry.id, kept).where(
            LogEntry.id > last_folded(connection), LogEntry.kind == Kind.CALL
        )
        texts = dict(connection.execute(tail).all())
        for group_id, id, attempts in unfolded(store, connection, ids.start - 1).members:
            if attempts and group_id in groups:
                yield group_id, [(id, attempts, texts[id], group_id)]
        in_order = sorted(groups)
        for start in range(0, len(in_order), _GROUPS_AT_ONCE):
            found = connection.execute(folded, {"groups": in_order[start : start + _GROUPS_AT_ONCE]})
            for rows in found.partitions(_ROWS_AT_ONCE):
                for group_id, sent in groupby(rows, itemgetter(3)):
                    yield group_id, list(sent)


def _attempts(ids: range) -> list[ColumnElement[bool]]:
    return [LogMember.entry_id >= ids.start, LogMember.attempts > 0]
