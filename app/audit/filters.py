"""Which entries someone asks for, in the API, the console or the command line."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime, timedelta
from typing import Any, Self

from sqlalchemy import ColumnElement, FromClause

from .. import clock
from ..errors import ToolboothError
from .entry import PREVIEW, Kind, Outcome
from .rows import clean

_EXACT = ("kind", "outcome", "reason", "staff", "agent", "user", "account", "role", "call_id")
_CHOICES: dict[str, list[str]] = {"kind": [*Kind], "outcome": [*Outcome], "only": ["answers"]}
_WORDY_DATES = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


@dataclass(frozen=True, kw_only=True)
class Filter:
    kind: str | None = None
    outcome: str | None = None
    reason: str | None = None
    staff: str | None = None
    agent: str | None = None
    user: str | None = None
    account: str | None = None
    role: str | None = None
    tool: str | None = None  # A pattern.
    call_id: str | None = None
    only: str | None = None  # `answers`: the entries that the Overview counts.
    since: datetime | None = None
    until: datetime | None = None  # Left out itself.

    @classmethod
    def parse(cls, given: Mapping[str, str | None]) -> Self:
        """An error carries the name of the filter at fault as `field`."""
        values: dict[str, Any] = {}
        for name, text in given.items():
            if name not in NAMES:
                raise ToolboothError(f"There is no filter {clean(name)!r}. There are {', '.join(NAMES)}.")
            try:
                if text and text.strip():
                    values[name] = _parse(name, clean(text.strip()))
            except ToolboothError as error:
                raise ToolboothError(f"{name}: {error.message}", field=name) from None
        if "since" in values and "until" in values and values["since"] > values["until"]:
            raise ToolboothError("until: It is earlier than since.", field="until")
        return cls(**values)

    def given(self) -> dict[str, Any]:
        return {name: value for name in NAMES if (value := getattr(self, name))}

    def conditions(self, table: FromClause, *, on_sqlite: bool) -> list[ColumnElement[bool]]:
        """Those that the table can test: entries, groups or members. Times become a range of ids instead."""
        named = ((name, getattr(self, name)) for name in _EXACT if name in table.c)
        conditions = [table.c[name] == value for name, value in named if value]
        if self.only and "outcome" in table.c:
            is_answer = table.c.outcome != Outcome.STARTED, table.c.reason.is_distinct_from(PREVIEW)
            conditions += [table.c.kind == Kind.CALL, *is_answer]
        if self.tool and "tool" in table.c:
            pattern = re.sub(r"[%_\\]", r"\\\g<0>", self.tool).replace("*", "%")
            like = table.c.tool.like if on_sqlite else table.c.tool.ilike  # Both ignore case.
            conditions.append(like(pattern, escape="\\"))
        return conditions


NAMES = tuple(field.name for field in fields(Filter))


def _parse(name: str, text: str) -> str | datetime:
    if name in ("since", "until"):
        return parse_time(text, end_of_day=name == "until")
    if name in ("kind", "outcome", "reason", "only"):
        text = re.sub(r"[ -]+", "_", text.lower())
        if (known := _CHOICES.get(name)) and text not in known:
            raise ToolboothError(f"{text!r} is not one of {', '.join(known)}.")
    return text


def parse_time(text: str, *, end_of_day: bool = False) -> datetime:
    """Read a date, a time (in UTC unless it says otherwise) or a duration before now."""
    with suppress(ToolboothError):
        return clock.now() - clock.parse_duration(text.lower().removesuffix("ago"))
    if re.match(r"\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b", text):
        raise ToolboothError(
            f"In {text!r} the day and the month could be either way round. Write 2026-03-31."
        )
    with suppress(ValueError, OverflowError):
        iso = _as_iso(text)
        with suppress(ValueError):
            return datetime.combine(date.fromisoformat(iso), datetime.min.time(), UTC) + timedelta(end_of_day)
        time = datetime.fromisoformat(iso)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    raise ToolboothError(f"{text!r} is not a time. Write it like 2026-03-31, 2026-03-31T14:30:00Z or 24h.")


def _as_iso(text: str) -> str:
    for spelling in _WORDY_DATES:
        with suppress(ValueError):
            return datetime.strptime(text.replace(",", " "), spelling).replace(tzinfo=UTC).date().isoformat()
    text = re.sub(r" *(UTC|GMT|Z)$", "Z", " ".join(text.upper().split()))
    text = re.sub(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)", lambda m: f"{m[1]}-{m[2]:0>2}-{m[3]:0>2}", text)
    text = re.sub(r"(?<=^.{10}[ T])(\d:)", r"0\1", text)
    # In a URL the plus sign before an offset arrives as a space.
    return re.sub(r"(:\d\d(?:\.\d+)?) \+?(\d\d:?\d\d)$", r"\1+\2", text)
