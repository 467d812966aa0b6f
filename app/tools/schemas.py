"""Reading a schema in normal form, where every reference is `#/$defs/NAME` (see normal.py)."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from .definition import Schema
from .regexes import found_in

DEFS = "#/$defs/"
Defs = Mapping[str, Any]

# Keywords by what they hold: one schema, a list of them, schemas by name, a number, a count.
ONE = {"items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else"}
MANY = {"allOf", "anyOf", "oneOf", "prefixItems"}
NAMED = {"properties", "patternProperties", "dependentSchemas"}
BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
COUNTS = {end + what for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")}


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
            pending += [each[keyword] for keyword in ("then", "else") if keyword in each]
            pending += each.get("dependentSchemas", {}).values()


def conditions(parts: list[Schema]) -> list[Schema]:
    """Their `if`s, which name properties without constraining them."""
    return [part["if"] for part in parts if isinstance(part.get("if"), dict)]


def possible_types(schema: Any, defs: Defs) -> set[str]:
    return {kind for facet in facets(schema, defs) for kind in types_of(facet)}


def united(fields: Iterable[tuple[str, Any]]) -> Schema:
    """The fields of several alternatives. One that they declare differently takes any of its schemas."""
    options: dict[str, list[Any]] = {}
    for name, schema in fields:
        if schema not in options.setdefault(name, []):
            options[name].append(schema)
    return {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in options.items()}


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


def is_closed(schema: Schema) -> bool:
    return schema.get("additionalProperties") is False and not schema.get("patternProperties")


def merged(schema: Any, defs: Defs, followed: set[str]) -> Schema:
    """One schema for a schema, what it refers to and its `allOf`. Adds to the references `followed`."""
    if not isinstance(schema, dict):
        return {}
    if "$ref" not in schema and "allOf" not in schema:
        return schema
    whole = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
    parts = list(schema.get("allOf", ()))
    if "$ref" in schema and schema["$ref"] not in followed:
        followed.add(schema["$ref"])
        parts.insert(0, target(schema, defs))
    for part in parts:
        whole = _both(whole, merged(part, defs, followed))
    return whole


def _both(first: Schema, second: Schema) -> Schema:
    """Where they differ the first is kept, which can only ask for less than both together."""
    both = second | first
    if "properties" in first and "properties" in second:
        ours, theirs = first["properties"], second["properties"]
        differing = [name for name in ours if theirs.get(name, ours[name]) is not ours[name]]
        joined = {name: {"allOf": [ours[name], theirs[name]]} for name in differing}
        both["properties"] = ours | theirs | joined
    if "required" in first and "required" in second:
        both["required"] = list(dict.fromkeys(first["required"] + second["required"]))
    return both
