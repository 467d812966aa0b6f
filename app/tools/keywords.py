"""The keywords that judge a value by itself. Patterns run on RE2, and numbers are compared as decimals."""

import operator
from collections.abc import Callable, Hashable, Iterator
from decimal import Context, Decimal
from typing import Any

from jsonschema import ValidationError

from .. import jsontext
from .definition import Schema
from .regexes import found_in
from .schemas import exact, is_number

Errors = Iterator[ValidationError]

_DECIMALS = Context(prec=1000, traps=[])


def say(text: str, *path: str | int) -> ValidationError:
    return ValidationError(text, validator="said", path=path)


def as_json(value: Any) -> str:
    return jsontext.dumps(value).decode()


def _required(_: Any, names: list[str], value: Any, schema: Schema) -> list[ValidationError] | None:
    if not isinstance(value, dict):
        return None
    return [say("is required", name) for name in names if name not in value]


def _dependent_required(_: Any, needs: dict[str, list[str]], value: Any, schema: Schema) -> Errors:
    if isinstance(value, dict):
        missing = {name: given for given in needs if given in value for name in needs[given]}
        for name in (name for name in missing if name not in value):
            yield say(f"is required along with `{missing[name]}`", name)


def _identity(value: Any) -> Hashable:
    """Equal for equal JSON: 1 and 1.0 are one number, and true is not a number."""
    if isinstance(value, dict):
        return frozenset((key, _identity(each)) for key, each in value.items())
    if isinstance(value, list):
        return ("array", *map(_identity, value))
    # Numbers go as text because their hashes, unlike those of text, can be made to collide.
    if is_number(value):
        sign, digits, exponent = exact(value).as_tuple()
        kept = bytes(digits).rstrip(b"\0")
        return ("number", sign, kept, int(exponent) + len(digits)) if kept else ("number",)
    return value if isinstance(value, str) else (value,)


def _unique_items(_: Any, unique: bool, value: Any, schema: Schema) -> Errors:
    if unique and isinstance(value, list) and len(set(map(_identity, value))) < len(value):
        yield say("must not repeat an item")


def _enum(_: Any, choices: list[Any], value: Any, schema: Schema) -> Errors:
    if not (value in choices if isinstance(value, str) else _identity(value) in map(_identity, choices)):
        listed = ", ".join(map(as_json, choices[:30])) + (", …" if len(choices) > 30 else "")
        yield say(f"must be one of {listed}" if len(choices) > 1 else f"must be {listed}")


def _pattern(_: Any, pattern: str, value: Any, schema: Schema) -> Errors:
    if isinstance(value, str) and not found_in(pattern, value):
        yield say(f"must match {pattern}")


def _numeric(holds: Callable[[Decimal, Decimal], bool], words: str) -> Callable[..., Errors]:
    def check(_: Any, bound: float, value: Any, schema: Schema) -> Errors:
        if is_number(value) and not holds(exact(value), exact(bound)):
            yield say(f"must be {words} {bound}")

    return check


def _is_multiple(value: Decimal, step: Decimal) -> bool:
    # The remainder of a tiny value would underflow to zero; that of a huge one is NaN.
    return not value or (value.copy_abs() >= step and _DECIMALS.remainder(value, step).is_zero())


def is_integer(_: Any, value: Any) -> bool:
    return type(value) is int or (is_number(value) and exact(value) == exact(value).to_integral_value())


KEYWORDS = {
    "required": _required,
    "dependentRequired": _dependent_required,
    "uniqueItems": _unique_items,
    "enum": _enum,
    "const": lambda validator, only, value, schema: _enum(validator, [only], value, schema),
    "pattern": _pattern,
    "minimum": _numeric(operator.ge, "at least"),
    "maximum": _numeric(operator.le, "at most"),
    "exclusiveMinimum": _numeric(operator.gt, "more than"),
    "exclusiveMaximum": _numeric(operator.lt, "less than"),
    "multipleOf": _numeric(_is_multiple, "a multiple of"),
}
