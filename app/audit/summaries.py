"""Folding entries into groups and tallies, after the fact and in bulk, in place of indexes.

Readers take what is folded from the summaries and the rest from the entries, so they are never behind.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, exists, select

from ..store.models.log import LogFold, LogGroup, LogMember, LogTally
from ..store.store import Store
from .chain import Signer
from .entry import PREVIEW, Kind, Outcome
from .rows import ENTRIES, LARGEST_ID, read_detail
from .tables import READABLE, insert_rows, last_folded, snapshot

BATCH = 500
BLOCK = 16_384
PAUSE = 0.02  # Seconds between batches, in which other processes get their turn to write.
HOUR, DAY = 3600, 86400
EVER = 10**10  # One period that pruning leaves alone, for counters that must never fall.
STEPS_PER_DOUBLING = 8  # Durations are tallied in steps of 9%.

_SPANS = HOUR, DAY, EVER
_COLUMNS = [
    column for name, column in READABLE.items() if name not in ("call_id", "revision", "arguments", "mac")
]
_ROWS = select(*_COLUMNS).order_by(ENTRIES.c.id)
_ADD_UP = "(span, facet, period, name) DO UPDATE SET " + ", ".join(
    f"{name} = log_tallies.{name} + excluded.{name}" for name in ("calls", "refused", "errors")
)


class Member(NamedTuple):
    """A row of `log_members`."""

    group_id: int
    entry_id: int
    attempts: int
    block: int
    user: str | None
    account: str | None


class Summary:
    """What some entries add to each table."""

    def __init__(self, store: Store, rows: Iterable[Sequence[Any]]) -> None:
        self.groups: dict[int, tuple[Any, ...]] = {}
        self.members: list[Member] = []
        self.tallies: dict[tuple[int, str, int, str], tuple[int, int, int]] = {}
        by_group: defaultdict[tuple[int, int, bool], int] = defaultdict(int)
        by_step: defaultdict[tuple[int, str | None], int] = defaultdict(int)
        signer, ids = Signer(store.pepper), dict[tuple[Any, ...], int]()
        for id, at, kind, outcome, reason, staff, agent, user, account, role, tool, duration, text in rows:
            detail = read_detail(text) if kind == Kind.CALL else {}
            count = _count(detail) if kind == Kind.CALL and reason != PREVIEW else 0
            group = kind, outcome, reason, staff, agent, role, tool
            if (group_id := ids.get(group)) is None:
                group_id = ids[group] = int.from_bytes(signer.mac(b"group", group)[:8], signed=True)
                self.groups[group_id] = group
            attempts = 0 if _continues(outcome, reason, detail) else count
            self.members.append(Member(group_id, id, attempts, id // BLOCK, user, account))
            if count and outcome != Outcome.STARTED:
                hour = at // (HOUR * 1_000_000)
                by_group[hour, group_id, "method" in detail] += count
                by_step[hour, _step(outcome, duration)] += count
        for (hour, step), count in by_step.items():
            self._tally(_SPANS, "duration", hour, step, Outcome.OK, count)
        for (hour, group_id, tool_is_real), count in by_group.items():
            _, outcome, _, _, agent, _, tool = self.groups[group_id]
            self._tally(_SPANS, "outcome", hour, outcome, outcome, count)
            self._tally(_SPANS, "agent", hour, agent, outcome, count)
            self._tally(_SPANS if tool_is_real else (HOUR, DAY), "tool", hour, tool, outcome, count)

    def _tally(
        self, spans: Iterable[int], facet: str, hour: int, name: str | None, outcome: str, count: int
    ) -> None:
        if name is None:
            return
        refused, errors = count * (outcome == Outcome.REFUSED), count * (outcome == Outcome.ERROR)
        for span in spans:
            key = span, facet, hour * HOUR // span, name
            before = self.tallies.get(key, (0, 0, 0))
            self.tallies[key] = before[0] + count, before[1] + refused, before[2] + errors

    def add(self, connection: Connection) -> None:
        """In order of key, so that each page of the tables is read and written once."""
        insert_rows(
            connection, LogGroup, [(id, *self.groups[id]) for id in sorted(self.groups)], "DO NOTHING"
        )
        insert_rows(connection, LogMember, sorted(self.members), "DO NOTHING")
        self._add_tallies(connection, 1)

    def subtract(self, connection: Connection) -> None:
        if not self.members:
            return
        group_id, last_id = bindparam("group", type_=LogGroup.id.type), self.members[-1].entry_id
        groups = [{"group": id} for id in self.groups]
        in_group = LogMember.group_id == group_id
        connection.execute(delete(LogMember).where(in_group, LogMember.entry_id <= last_id), groups)
        connection.execute(delete(LogGroup).where(LogGroup.id == group_id, ~exists().where(in_group)), groups)
        self.tallies = {key: counts for key, counts in self.tallies.items() if key[0] != EVER}
        self._add_tallies(connection, -1)
        for span, facet, period in {key[:3] for key in self.tallies}:
            connection.execute(delete(LogTally).filter_by(span=span, facet=facet, period=period, calls=0))

    def _add_tallies(self, connection: Connection, sign: int) -> None:
        rows = [(*key, *(sign * count for count in counts)) for key, counts in self.tallies.items()]
        insert_rows(connection, LogTally, rows, _ADD_UP)


def rows_between(
    connection: Connection, after: int, last: int = LARGEST_ID, batch: int = BATCH
) -> Sequence[Sequence[Any]]:
    """One batch of entries, as Summary takes them."""
    return connection.execute(_ROWS.where(ENTRIES.c.id > after, ENTRIES.c.id <= last).limit(batch)).all()


def unfolded(store: Store, connection: Connection, after: int = 0) -> Summary:
    """The calls that the tables do not take in yet: those of the last few seconds, while a server runs."""
    calls = _ROWS.where(ENTRIES.c.kind == Kind.CALL).limit(BATCH)

    def rows(position: int) -> Iterable[Sequence[Any]]:
        while batch := connection.execute(calls.where(ENTRIES.c.id > position)).all():
            yield from batch
            position = batch[-1][0]

    return Summary(store, rows(max(after, last_folded(connection))))


def fold(store: Store, most: int = LARGEST_ID, batch: int = BATCH) -> None:
    for _ in range(0, most, batch):
        with snapshot(store) as connection:
            position = last_folded(connection)
            rows = rows_between(connection, position, batch=batch)
        if not rows:
            return
        summary = Summary(store, rows)
        with store.database.transaction() as connection:
            if last_folded(connection) == position:  # Otherwise another worker was quicker.
                summary.add(connection)
                insert_rows(
                    connection, LogFold, [(1, rows[-1][0])], "(id) DO UPDATE SET last_id = excluded.last_id"
                )
        if len(rows) < batch:
            return
        time.sleep(PAUSE)


def _count(detail: dict[str, Any]) -> int:
    count = detail.get("count")
    return count if isinstance(count, int) else 1


def _continues(outcome: str, reason: str | None, detail: dict[str, Any]) -> bool:
    """Whether the entry goes on with an attempt that an earlier entry began."""
    first_held = outcome == Outcome.HELD and reason is None
    return bool(detail.get("closes") or (detail.get("confirmation") and not first_held))


def _step(outcome: str, duration: float | None) -> str | None:
    if outcome != Outcome.OK or duration is None:
        return None
    return str(round(math.log2(min(max(duration, 0.01), 1e9)) * STEPS_PER_DOUBLING))
