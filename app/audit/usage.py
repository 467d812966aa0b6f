"""What agents tried to call, in groups, for replaying under another policy. Each attempt counts once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from enum import Enum
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, case, func, select

from ..store.models.log import LogEntry, LogGroup, LogMember
from ..store.store import Store
from .entry import Kind
from .rows import ARGUMENTS_CUT, read_json
from .summaries import unfolded
from .tables import id_range, snapshot


class Cut(Enum):
    CUT = "cut"


CUT = Cut.CUT  # Stands for arguments that the log did not keep whole.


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
) -> Iterator[tuple[CallGroup, Any]]:
    """The same calls, also grouped by their arguments as they were logged: masked, or CUT."""
    with snapshot(store) as connection:
        ids = id_range(connection, since)
        groups, recent = _groups(store, connection, ids, {"tool": tools, "agent": agents})
        kept = case(
            (LogEntry.detail.contains(f'"{ARGUMENTS_CUT}":', autoescape=True), ""), else_=LogEntry.arguments
        )
        folded = (
            select(LogMember.entry_id, LogMember.attempts, kept)
            .join_from(LogMember, LogEntry, LogEntry.id == LogMember.entry_id)
            .where(LogMember.group_id == bindparam("group"), *_attempts(ids))
            .order_by(LogMember.entry_id)
        )
        one = select(kept).where(LogEntry.id == bindparam("id"))
        for group_id, group in groups.items():
            rows = chain(
                connection.execute(folded, {"group": group_id}),
                ((id, attempts, connection.scalar(one, {"id": id})) for id, attempts in recent[group_id]),
            )
            seen: dict[str | None, tuple[int, int]] = {}
            for id, attempts, text in rows:
                seen[text] = seen.get(text, (0, 0))[0] + attempts, id
            for text, counts in seen.items():
                yield CallGroup._make(group[:-2] + counts), CUT if text == "" else read_json(text)


def _groups(
    store: Store, connection: Connection, ids: range, only: dict[str, Collection[str]]
) -> tuple[dict[int, CallGroup], dict[int, list[tuple[int, int]]]]:
    """The groups by id, and for each the ids and attempts of its entries that are not folded yet."""
    calls, example = (
        select(figure).where(LogMember.group_id == LogGroup.id, *_attempts(ids)).scalar_subquery()
        for figure in (func.sum(LogMember.attempts), func.max(LogMember.entry_id))
    )
    wanted = select(LogGroup.id, *_NAMES, calls, example).where(
        LogGroup.kind == Kind.CALL,
        LogGroup.agent.is_not(None),
        LogGroup.tool.is_not(None),
        *(LogGroup.__table__.c[name].in_(values) for name, values in only.items()),
    )
    groups = {row[0]: CallGroup._make(row[1:]) for row in connection.execute(wanted).all() if row[-1]}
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
