"""Reading a schema in normal form, where every reference is `#/$defs/NAME` (see normal.py)."""

from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from .definition import Schema
from .regexes import found_in

DEFS = "#/$defs/"
Defs = Mapping[str, Any]


def is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def exact(number: float | Decimal) -> Decimal:
    """The number as it was written: 0.1, and not the binary fraction nearest to it."""
    return Decimal(repr(number) if isinstance(number, float) else number)


def types_of(schema: Schema) -> list[str]:
    kind = schema.get("type", [])
    return [kind] if isinstance(kind, str) else kind


def target(schema: Schema, defs: Defs) -> Any:
    return defs.get(schema["$ref"].removeprefix(DEFS), True)


def facets(schema: Any, defs: Defs, applies: Callable[[Schema], bool] = bool) -> Iterator[Schema]:
    """The schema and all those that speak of the same value, by reference, union or condition."""
    pending, seen = [schema], set()
    for each in pending:
        if isinstance(each, dict) and id(each) not in seen and (each is schema or applies(each)):
            seen.add(id(each))
            yield each
            if "$ref" in each:
                pending.append(target(each, defs))
            for keyword in ("allOf", "anyOf", "oneOf"):
                pending += each.get(keyword, ())
            pending += [each[keyword] for keyword in ("if", "then", "else") if keyword in each]
            pending += each.get("dependentSchemas", {}).values()


def possible_types(schema: Any, defs: Defs) -> set[str]:
    return {kind for facet in facets(schema, defs) for kind in types_of(facet)}


def declares(schema: Schema, name: str) -> bool:
    return name in schema.get("properties", ()) or any(
        found_in(pattern, name) for pattern in schema.get("patternProperties", ())
    )


def with_note(schema: Schema, note: str) -> Schema:
    text = schema.get("description", "")
    stop = "." if text[-1:].isalnum() else ""
    return {**schema, "description": f"{text}{stop} {note}".lstrip()}


def shorten(text: str, length: int) -> str:
    """At most `length` characters, ending with a sentence or a word where one is near."""
    if len(text) <= length:
        return text
    head = text[: length - 1]
    sentence = max(head.rfind(". "), head.rfind(".\n"))
    if sentence > length // 2:
        return head[: sentence + 1] + "…"
    word = head.rfind(" ")
    return (head[:word] if word > length // 2 else head) + "…"
