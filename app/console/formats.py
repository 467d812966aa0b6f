"""Template filters that turn values into what people read."""

import unicodedata
from datetime import UTC, datetime

import msgspec
from markupsafe import Markup, escape

from .. import jsontext
from ..clock import now
from ..wording import plural

_UNITS = (("year", 31536000), ("month", 2592000), ("day", 86400), ("hour", 3600), ("minute", 60))
# Letters and marks that draw nothing, although Unicode files them with those that do.
_BLANK = frozenset(
    map(chr, [0x34F, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x2800, 0x3164, 0xFFA0, *range(0x180B, 0x1810)])
) | frozenset(map(chr, [*range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0)]))


def thousands(number: float | None) -> str:
    return "" if number is None else f"{round(number):,}"


def byte_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024 or unit == "GiB":
            break
        size /= 1024
    return f"{size:,.{0 if unit == 'B' or size >= 100 else 1}f} {unit}"


def utc(at: datetime) -> str:
    return at.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def relative(at: datetime) -> str:
    seconds = (now() - at).total_seconds()
    for unit, length in _UNITS:
        if abs(seconds) >= length:
            span = plural(round(abs(seconds) / length), unit)
            return f"{span} ago" if seconds > 0 else f"in {span}"
    return "just now" if seconds > -1 else "in under a minute"


def as_json(value: object, indent: int | None = 2) -> str:
    return msgspec.json.format(jsontext.dumps(value), indent=indent or 0).decode()


def visible(value: object) -> Markup:
    """Untrusted text, escaped, with each character that hides or reorders text shown as its code."""
    text = str(value)
    hidden = {
        ord(character): f'<span class="hidden-character">U+{ord(character):04X}</span>'
        for character in set(text)
        if _hides(character)
    }
    return Markup(str(escape(text)).translate(hidden))


def _hides(character: str) -> bool:
    return character not in " \t\n" and (unicodedata.category(character)[0] in "CZ" or character in _BLANK)
