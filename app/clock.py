"""Times and durations. Every time is in UTC."""

import re
from datetime import UTC, datetime, timedelta

from .errors import ToolboothError

_UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400, "weeks": 604800, "years": 31536000}
_LONGEST = timedelta(days=36500)


def now() -> datetime:
    return datetime.now(UTC)


def parse_duration(text: str) -> timedelta:
    """Read `90d`, `12h`, `30 minutes` and the like."""
    if found := re.fullmatch(r"([0-9]{1,10})\s*([a-z]+)", text.strip().lower()):
        for unit, seconds in _UNITS.items():
            if unit.startswith(found[2]) and int(found[1]) * seconds <= _LONGEST.total_seconds():
                return timedelta(seconds=int(found[1]) * seconds)
    raise ToolboothError(
        f"{text!r} is not a duration of up to 100 years. Write it like 90d, 12h, 30m or 45s."
    )
