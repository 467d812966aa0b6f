"""JSON as bytes. Integers of any size survive, and NaN is refused."""

import hashlib
from decimal import Decimal
from typing import Any

import msgspec

from .errors import ToolboothError

Raw = msgspec.Raw  # Already encoded JSON, which dumps() embeds as it is.
dumps = msgspec.json.Encoder(decimal_format="number").encode

_sorted = msgspec.json.Encoder(decimal_format="number", order="sorted").encode
_plain = msgspec.json.Decoder().decode
_exact = msgspec.json.Decoder(float_hook=Decimal).decode


def loads(data: bytes | str, *, exact: bool = False) -> Any:
    """Parse JSON. With `exact`, fractions are Decimals, so that passing them on rounds nothing."""
    try:
        return _exact(data) if exact else _plain(data)
    except (msgspec.DecodeError, ArithmeticError, ValueError) as error:
        raise ToolboothError(f"Not valid JSON: {str(error).removeprefix('JSON is malformed: ')}") from None
    except RecursionError:
        raise ToolboothError("The JSON is nested too deeply.", "too_large") from None


def canonical(value: Any) -> bytes:
    """The same bytes for the same value, whatever the order of its keys."""
    return _sorted(value)


def digest(value: Any) -> str:
    return hashlib.sha256(_sorted(value)).hexdigest()


def same(one: Any, other: Any) -> bool:
    """Equality as JSON has it: 1 is 1.0, but neither is true."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(item, other[key]) for key, item in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def nested_beyond(value: Any, limit: int) -> bool:
    level = [value]
    for _ in range(limit + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        if not containers:
            return False
        level = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
    return True
