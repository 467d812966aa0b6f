"""Checking that the groups still lead to every entry. They are outside the chain, and filters rely on them.

Looking each entry up would be three times slower than verifying it. So the entries are added up, the members
of the groups are taken away in their own order, and nothing must be left. Python's hashes of text have a new
key in every process, so nobody can choose edits that cancel out.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import select, tuple_

from ..store.models.log import LogGroup, LogMember
from ..store.store import Store
from .rows import LARGEST_ID, Record
from .summaries import BLOCK
from .tables import id_range, last_folded, snapshot

STRETCH = 1000  # Entries to a sum.
BATCH = 10_000
_GROUP_OF = itemgetter(*(Record._fields.index(name) for name in LogGroup.__table__.c.keys()[1:]))
_PARTY_OF = itemgetter(*map(Record._fields.index, ("user", "account")))


class Coverage:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._sums: defaultdict[int, int] = defaultdict(int)
        with snapshot(store) as connection:
            self._ids = range(id_range(connection).start, last_folded(connection) + 1)

    def expect(self, rows: Iterable[Sequence[Any]]) -> None:
        """Whole rows of the log."""
        self._add((row[0], hash((_GROUP_OF(row), row[0] // BLOCK, *_PARTY_OF(row)))) for row in rows)

    def first_gap(self) -> range | None:
        """The first stretch of entries that the groups misstate. Pruning may have gone on meanwhile."""
        member, last = (LogMember.group_id, LogMember.entry_id), (-LARGEST_ID - 1, 0)
        while True:
            with snapshot(self._store) as connection:
                start = id_range(connection).start
                later = (
                    select(*member, LogMember.block, LogMember.user, LogMember.account)
                    .where(tuple_(*member) > last)
                    .order_by(*member)
                )
                if not (members := connection.execute(later.limit(BATCH)).all()):
                    break
                last = members[-1][0], members[-1][1]
                theirs = select(LogGroup.__table__).where(LogGroup.id.between(members[0][0], last[0]))
                groups = {row[0]: row[1:] for row in connection.execute(theirs).all()}
            self._add((id, -hash((groups.get(group_id), *rest))) for group_id, id, *rest in members)
        for first in sorted(stretch * STRETCH for stretch, left in self._sums.items() if left):
            if first >= start or start == self._ids.start:
                return range(max(first, start), min(first + STRETCH, self._ids.stop))
        return None

    def _add(self, entries: Iterable[tuple[int, int]]) -> None:
        for id, names in entries:
            if type(id) is int and id in self._ids:
                self._sums[id // STRETCH] += names * hash(str(id))
