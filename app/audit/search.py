"""Pages of entries.

Entries are scanned where that is cheap: next to the cursor, and where nothing is folded yet. Beyond that the
filter is put to the groups, which are far fewer, and their members say where to look. A user or an
account is looked up among the members themselves.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, SQLColumnExpression, bindparam, func, select

from ..errors import ToolboothError
from ..store.models.base import Model
from ..store.models.log import LogEntry, LogGroup, LogMember
from ..store.store import Store
from .filters import Filter
from .rows import ENTRIES, LARGEST_ID, Record
from .summaries import BLOCK
from .tables import READABLE, id_range, last_folded, snapshot

NEARBY = 10_000
BLOCKS_AT_ONCE = 64


class Page(NamedTuple):
    entries: list[Record]
    next_cursor: int | None


def parse_cursor(text: str | None) -> int | None:
    if not text or not (text := text.strip()):
        return None
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise ToolboothError(
            "A cursor must be the id of an entry, or a next_cursor that an earlier answer gave."
        )
    return int(text)


def newest(store: Store, wanted: Filter, limit: int, before: int | None = None) -> Page:
    """Newest first. The cursor is the next page's `before`, and None on the last page."""
    with snapshot(store) as connection:
        ids = id_range(connection, wanted.since, wanted.until)
        ids = ids if before is None else range(ids.start, min(ids.stop, before))
        found = _find(connection, wanted, ids[::-1], limit + 1)
        entries = _records(connection, found[:limit])[::-1]
    return Page(entries, found[limit - 1] if len(found) > limit else None)


def following(store: Store, wanted: Filter, limit: int, after: int) -> Page:
    """Oldest first. The cursor is the next `after`: ids follow commits, so nothing turns up behind it."""
    with snapshot(store) as connection:
        ids = id_range(connection, wanted.since, wanted.until)
        ids = range(max(ids.start, after + 1), ids.stop)
        found = _find(connection, wanted, ids, limit)
        return Page(
            _records(connection, found), found[-1] if len(found) == limit else max(after, ids.stop - 1)
        )


def find_entry(store: Store, id: int) -> Record:
    with snapshot(store) as connection:
        for record in _records(connection, [min(id, LARGEST_ID)]):
            return record
    raise ToolboothError(f"The log has no entry {id}. It may have been pruned.", "not_found")


def scan(store: Store, wanted: Filter, ids: range, limit: int) -> Iterator[tuple[list[Record], int]]:
    """Every match, oldest first, in short reads of the entries themselves, trusting no summary.

    Each batch comes with the last id that was looked at.
    """
    conditions = wanted.conditions(ENTRIES, on_sqlite=store.database.is_sqlite)
    near = ENTRIES.c.id.between(bindparam("first"), bindparam("last"))
    matches = select(*READABLE.values()).where(near, *conditions).order_by(ENTRIES.c.id).limit(limit)
    while ids:
        with snapshot(store) as connection:
            done = ids[:NEARBY][-1]
            rows = connection.execute(matches, {"first": ids.start, "last": done}).all()
            if len(rows) == limit:
                done = rows[-1][0]
                later: int | None = done + 1
            else:  # Tampering can leave a gap of any size.
                later = connection.scalar(select(func.min(LogEntry.id)).where(LogEntry.id > done))
        yield [Record.of(row) for row in rows], done
        ids = range(ids.stop if later is None else later, ids.stop)


def _find(connection: Connection, wanted: Filter, ids: range, limit: int) -> list[int]:
    """The first matches among `ids`, in their order."""
    if wanted.call_id:
        return _scan(connection, wanted, ids, limit)
    near, far, folded = ids[:NEARBY], ids[NEARBY:], last_folded(connection)
    look_up = _through_members if wanted.user or wanted.account else _through_groups
    if ids.step > 0:
        split = max(0, folded + 1 - far.start)
        stretches = [(_scan, near), (look_up, far[:split]), (_scan, far[split:])]
    else:
        split = max(0, far.start - folded)
        stretches = [(_scan, near), (_scan, far[:split]), (look_up, far[split:])]
    found: list[int] = []
    for search, stretch in stretches:
        if stretch and len(found) < limit:
            found += search(connection, wanted, stretch, limit - len(found))
    return found


def _scan(connection: Connection, wanted: Filter, ids: range, limit: int) -> list[int]:
    if not ids:
        return []
    conditions = _conditions(connection, wanted, LogEntry)
    matches = select(LogEntry.id).where(_between(LogEntry.id, ids[0], ids[-1]), *conditions)
    return list(connection.scalars(matches.order_by(_along(ids, LogEntry.id)).limit(limit)))


def _through_groups(connection: Connection, wanted: Filter, ids: range, limit: int) -> list[int]:
    """The first n matches lie in the n groups whose own first members come first."""
    rising, member = ids.step > 0, LogMember.entry_id
    conditions = _conditions(connection, wanted, LogGroup)
    in_range = _between(member, ids[0], ids[-1])
    first = select(func.min(member) if rising else func.max(member))
    edge = first.where(LogMember.group_id == LogGroup.id, in_range).scalar_subquery().label("edge")
    nearest = _along(ids, edge).nulls_last()
    groups = connection.execute(select(LogGroup.id, edge).where(*conditions).order_by(nearest).limit(limit))
    edges = {id: edge for id, edge in groups if edge is not None}
    if len(edges) == limit:
        in_range = _between(member, ids[0], [*edges.values()][-1])
    members = select(member).where(LogMember.group_id.in_(edges), in_range)
    return list(connection.scalars(members.order_by(_along(ids, member)).limit(limit)))


def _through_members(connection: Connection, wanted: Filter, ids: range, limit: int) -> list[int]:
    conditions, member = _conditions(connection, wanted, LogMember), LogMember.entry_id
    if of_groups := _conditions(connection, wanted, LogGroup):
        # The sum keeps the database from starting with the groups, whose members may be all there are.
        conditions.append((LogMember.group_id + 0).in_(select(LogGroup.id).where(*of_groups)))
    matches = select(member).where(*conditions).order_by(_along(ids, LogMember.block), _along(ids, member))
    found: list[int] = []
    # Asking where entries go on steps over a gap, which tampering can leave of any size.
    while len(found) < limit and (first := _scan(connection, Filter(), ids, 1)):
        ids = range(first[0], ids.stop, ids.step)
        some, ids = ids[: BLOCK * BLOCKS_AT_ONCE], ids[BLOCK * BLOCKS_AT_ONCE :]
        blocks = range(some[0] // BLOCK, some[-1] // BLOCK + some.step, some.step)
        near = matches.where(LogMember.block.in_(blocks), _between(member, some[0], some[-1]))
        found += connection.scalars(near.limit(limit - len(found)))
    return found


def _conditions(connection: Connection, wanted: Filter, model: type[Model]) -> list[ColumnElement[bool]]:
    return wanted.conditions(model.__table__, on_sqlite=connection.dialect.name == "sqlite")


def _along(ids: range, id: SQLColumnExpression[int]) -> ColumnElement[int]:
    return id.asc() if ids.step > 0 else id.desc()


def _between(id: SQLColumnExpression[int], one: int, other: int) -> ColumnElement[bool]:
    return id.between(min(one, other), max(one, other))


def _records(connection: Connection, ids: list[int]) -> list[Record]:
    rows = connection.execute(select(*READABLE.values()).where(LogEntry.id.in_(ids)).order_by(LogEntry.id))
    return [Record.of(row) for row in rows.all()]
