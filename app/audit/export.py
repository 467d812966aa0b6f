"""The log as CSV or JSON Lines."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from .. import jsontext
from ..errors import ToolboothError
from ..store.store import Store
from .entry import Entry, Kind, Outcome
from .filters import Filter
from .log import Log
from .rows import Record, timestamp
from .search import scan
from .tables import Progress, id_range, snapshot, unwatched

MEDIA_TYPES = {"jsonl": "application/x-ndjson", "csv": "text/csv"}
BATCH = 250
_Line = msgspec.defstruct("_Line", Record._fields)  # Encodes as `as_json()` does, with no dict made.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def export(
    store: Store, log: Log, wanted: Filter, format: str, staff: str, progress: Progress = unwatched
) -> Iterator[bytes]:
    """The entries so far, oldest first. The export is logged at once, before anything is read."""
    if format not in MEDIA_TYPES:
        raise ToolboothError(f"The format must be {' or '.join(MEDIA_TYPES)}.")
    with snapshot(store) as connection:
        ids = id_range(connection, wanted.since, wanted.until)
    detail = {"format": format, "filter": wanted.given()}
    log.write(Entry(kind=Kind.CHANGE, outcome=Outcome.OK, reason="log_exported", staff=staff, detail=detail))

    def batches() -> Iterator[list[Record]]:
        for records, done in scan(store, wanted, ids, BATCH):
            progress(100 * (done + 1 - ids.start) // (ids.stop - ids.start))
            if records:
                yield records

    return _as_csv(batches()) if format == "csv" else _as_lines(batches())


def _as_lines(batches: Iterator[list[Record]]) -> Iterator[bytes]:
    for records in batches:
        yield b"".join(
            [jsontext.dumps(_Line(each.id, timestamp(each.at), *each[2:])) + b"\n" for each in records]
        )


def _as_csv(batches: Iterator[list[Record]]) -> Iterator[bytes]:
    yield ",".join(Record._fields).encode() + b"\r\n"
    for records in batches:
        yield csv_lines(record.as_json().values() for record in records)


def csv_lines(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    # Quoted throughout, so that a spreadsheet that splits at semicolons starts no cell inside a value.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return jsontext.dumps(value).decode()
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value
