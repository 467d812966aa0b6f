"""OpenAPI's ways of writing a value into a path, a query, a header or a form."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from ... import jsontext
from .binding import Slot

Escape = Callable[[str], str]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


def escaped(text: str) -> str:
    return text if text.isascii() and text.isalnum() else quote(text, safe="")


def spell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float | Decimal):
        # Validation takes 7.0 for an integer, and few servers read 1e-07.
        number = Decimal(str(value))
        if abs(number.adjusted()) < 100:
            return str(int(number)) if number == int(number) else f"{number:f}"
    return "" if value is None else jsontext.dumps(value).decode()


def single(slot: Slot, value: Any, escape: Escape) -> str:
    """The value as one text, for a path or a header."""
    style, explode = slot.get("style", "simple"), slot.get("explode", False)
    if style == "matrix":
        return "".join(
            f";{escape(name)}={each}" for name, each in pairs(slot | {"explode": explode}, value, escape)
        )
    start, between = (".", "." if explode else ",") if style == "label" else ("", _delimiter(style, escape))
    if explode and isinstance(value, dict) and style != "json":
        return start + between.join(f"{escape(key)}={escape(spell(each))}" for key, each in value.items())
    return start + between.join(map(escape, _flat(style, value)))


def pairs(slot: Slot, value: Any, escape: Escape) -> list[tuple[str, str]]:
    """Names as they are and escaped values, for a query, a form or cookies."""
    name, style = slot["name"], slot.get("style", "form")
    if style == "deepObject":
        return [(key, escape(each)) for key, each in _deep(name, value)]
    if style != "json" and slot.get("explode", style in ("form", "cookie")):
        if isinstance(value, dict):
            return [
                (key, escape(spell(item)))
                for key, each in value.items()
                if each is not None
                for item in _items(each)
            ]
        return [(name, escape(spell(each))) for each in _items(value)]
    return [(name, _delimiter(style, escape).join(map(escape, _flat(style, value))))]


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _delimiter(style: str, escape: Escape) -> str:
    return escape(_DELIMITERS[style]) if style in _DELIMITERS else ","


def _flat(style: str, value: Any) -> list[str]:
    if style == "json":
        return [jsontext.dumps(value).decode()]
    if isinstance(value, dict):
        return [spell(part) for pair in value.items() for part in pair]
    return [spell(each) for each in _items(value)]


def _deep(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _deep(f"{name}[{key}]", each)
    else:
        yield name, spell(value)
