"""Entries as rows of `log_entries`: made safe and small on the way in, and read back."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, Self

from .. import jsontext
from ..errors import ToolboothError
from ..store.models.log import LogEntry
from .entry import Entry

LARGEST_ID = 2**63 - 1
LONGEST_NAME = 256
LARGEST_DETAIL = 16 * 1024
ARGUMENTS_CUT = "arguments_cut"  # In `detail`: the size in bytes of arguments that were not kept whole.
_SMALLEST_SHARE = 16
_DEEPEST = 130
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_LATEST = 2**57  # In the year 6536.

ENTRIES = LogEntry.__table__
Body = tuple[Any, ...]  # A row without its id, time and MAC.


class Record(NamedTuple):
    """An entry as it was written. The fields are the table's columns, in order."""

    id: int
    at: datetime
    kind: str
    outcome: str
    reason: str | None
    staff: str | None
    agent: str | None
    user: str | None
    account: str | None
    role: str | None
    tool: str | None
    call_id: str | None
    duration_ms: float | None
    revision: int | None
    detail: dict[str, Any]
    arguments: Any
    mac: str

    @classmethod
    def of(cls, row: Sequence[Any]) -> Self:
        id, at, *plain, detail, arguments, mac = row
        shown = mac.hex() if isinstance(mac, bytes) else str(mac)
        return cls._make((id, moment(at), *plain, read_detail(detail), read_json(arguments), shown))

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"at": timestamp(self.at)}


def timestamp(time: datetime) -> str:
    """Always of the same length. msgspec is much the quicker, but leaves out a fraction of zero."""
    text = jsontext.dumps(time).decode()[1:-1]
    return text if time.microsecond else text.replace("Z", ".000000Z")


def microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def moment(at: int) -> datetime:
    return _EPOCH + _MICROSECOND * min(max(at, 0), _LATEST)  # A tampered entry must still show.


def read_json(text: str | None) -> Any:
    try:
        return text and jsontext.loads(text, exact=True)
    except ToolboothError:
        return text  # An entry that was tampered with must still show.


def read_detail(text: str | None) -> dict[str, Any]:
    detail = read_json(text) or {}
    return detail if isinstance(detail, dict) else {"message": text}


def whole_arguments(detail: str | None, text: str | None) -> dict[str, Any] | None:
    """Of an entry as it is stored. None if they were cut."""
    arguments = None if detail and f'"{ARGUMENTS_CUT}":' in detail else read_json(text)
    return arguments if isinstance(arguments, dict) else None


def body(entry: Entry, largest_arguments: int) -> Body:
    """Whatever the entry holds, both databases store the result and give it back unchanged."""
    detail, arguments, duration = entry.detail, None, entry.duration_ms
    if entry.arguments is not None:
        arguments, size = _fit(entry.arguments, largest_arguments)
        if size > largest_arguments:
            detail = {**(detail or {}), ARGUMENTS_CUT: size}
    names = entry.kind, entry.outcome, entry.reason, entry.staff, entry.agent, entry.user, entry.account
    return (
        *[None if name is None else clean(name) for name in (*names, entry.role, entry.tool, entry.call_id)],
        round(abs(float(duration)), 3) if duration is not None and math.isfinite(duration) else None,
        entry.revision,
        _fit(detail, LARGEST_DETAIL)[0] if detail else None,
        arguments,
    )


def clean(name: str) -> str:
    """A name of bounded length, with control characters and other invisible ones spelled out."""
    name = str(name)
    if not name.isprintable():
        name = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name[: LONGEST_NAME + 1])
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"


def _fit(value: Any, room: int) -> tuple[str, int]:
    """JSON of at most `room` bytes, and the size of the whole."""
    try:
        whole = jsontext.dumps(value)
    except (TypeError, ValueError, OverflowError, RecursionError):
        value = _encodable(value, _DEEPEST)
        whole = jsontext.dumps(value)
    return (whole if len(whole) <= room else jsontext.dumps(_cut(value, room))).decode(), len(whole)


def _cut(value: Any, room: int) -> Any:
    """Shorten the largest values first, so that padding one argument cannot push another out of the log."""
    whole = jsontext.dumps(value)
    if len(whole) <= room:
        return value
    if isinstance(value, dict) and len(value) * _SMALLEST_SHARE < room:
        left = room - len(jsontext.dumps(dict.fromkeys(value, 0))) + len(value)
        if left >= len(value) * _SMALLEST_SHARE:
            kept = dict(value)
            for done, name in enumerate(sorted(value, key=lambda name: len(jsontext.dumps(value[name])))):
                kept[name] = _cut(value[name], left // (len(value) - done))
                left -= len(jsontext.dumps(kept[name]))
            return kept
    start = value[:room] if isinstance(value, str) else whole[:room].decode(errors="ignore")
    while start and (size := len(jsontext.dumps(start + "…"))) > room:
        start = start[: len(start) * room // size]
    return start + "…"


def _encodable(value: Any, depth: int) -> Any:
    if isinstance(value, dict | list | tuple):
        if not depth:
            return "…"
        if isinstance(value, dict):
            return {_encodable(str(name), 0): _encodable(item, depth - 1) for name, item in value.items()}
        return [_encodable(item, depth - 1) for item in value]
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    try:
        return jsontext.Raw(jsontext.dumps(value))
    except (TypeError, ValueError, OverflowError):
        return f"<{type(value).__name__}>"
