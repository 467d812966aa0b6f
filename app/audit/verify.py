"""Checking the chain, and checkpoints to check it against."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import msgspec
from sqlalchemy import Connection, select

from .. import jsontext
from ..errors import ToolboothError
from ..store.models.log import LogEntry
from ..store.models.state import State
from ..store.store import Store
from .chain import DAMAGED, Chain, Head
from .coverage import Coverage
from .rows import ENTRIES, LARGEST_ID, Record, moment
from .tables import snapshot

BATCH = 2000
MOST_PROBLEMS = 20
_REASON = Record._fields.index("reason")
_BAD_HEAD = "The head of the log, which records where it ends, was altered or removed"


class Checkpoint(msgspec.Struct, frozen=True):
    """One entry's MAC, which vouches for all entries up to it. It is no secret."""

    id: int
    at: str
    mac: str

    @classmethod
    def parse(cls, text: str | bytes) -> Self:
        try:
            # Given bytes, the standard library copes with a BOM and with the UTF-16 that PowerShell writes.
            return msgspec.convert(json.loads(text.encode() if isinstance(text, str) else text), cls)
        except (msgspec.ValidationError, ValueError, RecursionError) as error:
            raise ToolboothError(f"That is not a checkpoint of the log: {error}") from None

    def __str__(self) -> str:
        return jsontext.dumps(self).decode()


class Problem(NamedTuple):
    entry_id: int
    message: str


@dataclass
class Verdict:
    checked: int = 0
    position: int = 0  # The last entry that was checked, and its MAC.
    mac: bytes = b""
    pruned_id: int = 0
    last_id: int = 0
    finished: bool = False
    problems: list[Problem] = field(default_factory=list)
    note: str = ""  # What became of the checkpoint, if it is no problem.

    @property
    def percent(self) -> int:
        return min(100, 100 * self.checked // max(1, self.last_id - self.pruned_id))

    def report(self, entry_id: int, message: str) -> None:
        if len(self.problems) < MOST_PROBLEMS:
            self.problems.append(Problem(entry_id, message))


def checkpoint(store: Store) -> Checkpoint:
    with snapshot(store) as connection:
        head, highest = Chain(store).head(connection)
    if not head and not highest:
        raise ToolboothError("The log is empty, so there is nothing to make a checkpoint of.", "conflict")
    if not head:
        raise ToolboothError(f"{_BAD_HEAD}. Run: toolbooth log verify", "conflict")
    return Checkpoint(head.last_id, moment(head.last_at).isoformat(), head.last_mac.hex())


def verify(
    store: Store, against: Checkpoint | None = None, progress: Callable[[Verdict], object] = lambda _: None
) -> Verdict:
    """Check every entry. Calls and pruning may go on meanwhile."""
    for verdict in verifying(store, against):
        progress(verdict)
    return verdict


def verifying(store: Store, against: Checkpoint | None) -> Iterator[Verdict]:
    """The verdict so far, after each batch."""
    verdict, coverage = Verdict(), Coverage(store)
    while not verdict.finished:
        _check_batch(store, verdict, coverage, against)
        # An entry that was itself edited or removed would show as a gap too.
        if verdict.finished and not verdict.problems and (gap := coverage.first_gap()):
            where = f"Filters may miss or misplace some of entries {gap[0]} to {gap[-1]}"
            verdict.report(gap[0], f"{where}: the log's summary tables were edited.")
        yield verdict


def _check_batch(store: Store, verdict: Verdict, coverage: Coverage, against: Checkpoint | None) -> None:
    chain = Chain(store)
    with snapshot(store) as connection:
        sound, highest = chain.head(connection)
        head = sound or Head(last_id=highest)
        if not verdict.checked:
            early = connection.execute(select(LogEntry.id).where(LogEntry.id <= head.pruned_id).limit(1))
            for id in early.scalars():
                verdict.report(id, f"Entry {id} was inserted before the start of the log.")
        if verdict.position < head.pruned_id:
            verdict.position, verdict.mac = head.pruned_id, head.pruned_mac
        verdict.pruned_id, verdict.last_id = head.pruned_id, head.last_id
        later = select(ENTRIES).where(LogEntry.id > verdict.position)
        rows = connection.execute(later.order_by(LogEntry.id).limit(BATCH)).all()
        # Without a sound head, neither the former keys nor the start of the chain are known.
        if sound:
            _check_rows(chain, head, rows, verdict)
            coverage.expect(rows)
        if not sound or len(rows) < BATCH:
            _check_end(connection, sound, highest, verdict)
            if against:
                _check_checkpoint(connection, head, against, verdict)
            verdict.finished = True


def _check_rows(chain: Chain, head: Head, rows: Sequence[Sequence[Any]], verdict: Verdict) -> None:
    position, previous, signs_until = verdict.position, verdict.mac, -1
    for row in rows:
        id, mac = row[0], row[-1]
        if id > signs_until:
            signer, signs_until = chain.signer(head, id)
        if id > head.last_id:
            verdict.report(id, f"Entry {id} was inserted after the end of the log.")
        elif id != position + 1:
            verdict.report(position + 1, _removed(position + 1, id - 1))
        elif signer.mac(previous, row[:-1]) != mac:
            verdict.report(id, _altered(row))
        position, previous = id, mac
    verdict.position, verdict.mac = position, previous
    verdict.checked += len(rows)


def _check_end(connection: Connection, head: Head | None, highest: int, verdict: Verdict) -> None:
    if head is None:
        if highest or connection.execute(select(State.revision)).scalar():  # Every revision is logged.
            verdict.report(highest, f"{_BAD_HEAD}.")
    elif verdict.position < (last_id := max(head.last_id, highest)):
        verdict.report(verdict.position + 1, _removed(verdict.position + 1, last_id))
    elif verdict.position == head.last_id and verdict.mac != head.last_mac and not verdict.problems:
        verdict.report(head.last_id, f"Entry {head.last_id} was replaced.")


def _check_checkpoint(connection: Connection, head: Head, against: Checkpoint, verdict: Verdict) -> None:
    id = against.id
    if 0 < id < head.pruned_id:
        verdict.note = f"The checkpoint proves nothing now: its entry, {id}, has since been pruned."
        return
    stored = select(LogEntry.mac).filter_by(id=max(0, min(id, LARGEST_ID)))
    mac = head.pruned_mac if id == head.pruned_id else connection.execute(stored).scalar()
    if mac is None:
        verdict.report(id, f"Entry {id}, which the checkpoint vouches for, was removed.")
    elif not isinstance(mac, bytes) or mac.hex() != against.mac.lower():
        verdict.report(id, f"Entry {id} is not the checkpoint's: the log was rewritten, or is another one.")
    else:
        verdict.note = f"The checkpoint matches entry {id}."


def _removed(first: int, last: int) -> str:
    return f"Entry {first} was removed." if first == last else f"Entries {first} to {last} were removed."


def _altered(row: Sequence[Any]) -> str:
    if row[_REASON] == DAMAGED:
        return f"The end of the log was tampered with before entry {row[0]} was written."
    return f"Entry {row[0]} is not what was written there: it was edited, inserted or moved."
