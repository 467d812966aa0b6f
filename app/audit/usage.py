"""What agents tried to call, in groups, for replaying under another policy. Each attempt counts once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, case, func, select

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


_NAMES = [LogGroup.__table__.c[name] for name in CallGroup._fields[:-2]]
_STORED = [column.name for column in LogGroup.__table__.c][1:]


def entries_since(store: Store, since: datetime) -> int:
    with snapshot(store) as connection:
        return len(id_range(connection, since))


def call_groups(store: Store, since: datetime, agents: Collection[str] | None = None) -> Iterable[CallGroup]:
    """Calls that named no known agent, or no tool, are left out."""
    with snapshot(store) as connection:
        groups, _ = _groups(
            store, connection, id_range(connection, since), {} if agents is None else {"agent": agents}
        )
    return groups.values()


def call_arguments(
    store: Store, since: datetime, tools: Collection[str], agents: Collection[str]
) -> Iterator[tuple[CallGroup, list[Sent]]]:
    """The same groups with their entries. A group may come in several parts."""
    with snapshot(store) as connection:
        ids = id_range(connection, since)
        groups, recent = _groups(store, connection, ids, {"tool": tools, "agent": agents})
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
        for group_id, entries in recent.items():
            yield groups[group_id], [(id, attempts, texts[id], group_id) for id, attempts in entries]
        in_order = sorted(groups)
        for start in range(0, len(in_order), _GROUPS_AT_ONCE):
            found = connection.execute(folded, {"groups": in_order[start : start + _GROUPS_AT_ONCE]})
            for rows in found.partitions(_ROWS_AT_ONCE):
                for group_id, sent in groupby(rows, itemgetter(3)):
                    yield groups[group_id], list(sent)


def _groups(
    store: Store, connection: Connection, ids: range, only: dict[str, Collection[str]]
) -> tuple[dict[int, CallGroup], dict[int, list[tuple[int, int]]]]:
    """The groups by id, and for each the ids and attempts of its entries that are not folded yet."""
    figures = func.sum(LogMember.attempts), func.max(LogMember.entry_id)
    wanted = (
        select(LogGroup.id, *_NAMES, *figures)
        .group_by(LogGroup.id)
        .where(
            LogMember.group_id == LogGroup.id,
            *_attempts(ids),
            LogGroup.kind == Kind.CALL,
            LogGroup.agent.is_not(None),
            LogGroup.tool.is_not(None),
            *(LogGroup.__table__.c[name].in_(values) for name, values in only.items()),
        )
    )
    groups = {row[0]: CallGroup._make(row[1:]) for row in connection.execute(wanted).all()}
    tail, recent = unfolded(store, connection, ids.start - 1), defaultdict(list)
    for group_id, id, attempts in tail.members:
        names = dict(zip(_STORED, tail.groups[group_id], strict=True))
        if attempts and names["agent"] and names["tool"] and all(names[name] in only[name] for name in only):
            before = groups[group_id].calls if group_id in groups else 0
            groups[group_id] = CallGroup._make(
                [*(names[each.name] for each in _NAMES), before + attempts, id]
            )
            recent[group_id].append((id, attempts))
    return groups, recent


def _attempts(ids: range) -> list[ColumnElement[bool]]:
    return [LogMember.entry_id >= ids.start, LogMember.attempts > 0]
