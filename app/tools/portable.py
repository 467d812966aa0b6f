"""The schema that models see: plain enough for every model API, small, and never the stricter one.

Calls are validated against the full schema, so whatever is left out here is still enforced.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from .. import jsontext
from .definition import Schema
from .keys import is_safe_key
from .schemas import Defs, is_number, shorten, target, types_of, with_note

# For the schema and the description together. The rest of 16 KB is for names, hints and the policy's texts.
MAX_SIZE = 14_000

_KEYWORDS = {
    "string": ("format", "minLength", "maxLength", "pattern"),
    "integer": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    "array": ("minItems", "maxItems", "uniqueItems"),
    "object": ("minProperties", "maxProperties"),
}
_KEYWORDS["number"] = _KEYWORDS["integer"]
_KINDS = {str: "string", bool: "boolean", int: "integer", list: "array", dict: "object", type(None): "null"}
_IMPLIED = {
    "properties": "object",
    "additionalProperties": "object",
    "items": "array",
    "prefixItems": "array",
}
_UNIONS = ("anyOf", "oneOf")
_FOLDED = "Details left out."


@dataclass(frozen=True)
class _Detail:
    depth: int  # How many levels of objects show their fields, the root included.
    text: int  # The longest description of an argument.
    inner_text: int  # And of anything inside one.
    choices: int  # The longest enum.
    constraints: bool = True


_DETAILS = (
    _Detail(6, 1000, 400, 300),
    _Detail(5, 400, 120, 100),
    _Detail(4, 300, 60, 50),
    _Detail(3, 300, 60, 50),
    _Detail(3, 200, 0, 30),
    _Detail(2, 200, 0, 30),
    _Detail(1, 120, 0, 30),
    _Detail(1, 40, 0, 12),
    _Detail(1, 0, 0, 0, constraints=False),
)


class _TooLargeError(Exception):
    pass


def publish(schema: Schema, room: int = MAX_SIZE) -> bytes:
    """The most detailed version of a schema in normal form that fits in `room` bytes of JSON."""
    defs = schema.get("$defs", {})
    root = _merged(schema, defs, set())
    names = [name for name, each in root.get("properties", {}).items() if each is not False]
    shown = [name for name in names if is_safe_key(name)]
    for detail in _DETAILS:
        if encoded := _attempt(root, defs, names, shown, detail, room):
            return encoded
    # Even the bare arguments are too many. Required ones stay longest, then those with short names.
    shown.sort(key=lambda name: (name not in root.get("required", ()), len(name)))
    while not (encoded := _attempt(root, defs, names, shown, _DETAILS[-1], room)) and shown:
        shown = shown[: min(len(shown) * 4 // 5, room // 20)]
    return encoded or b'{"type":"object","properties":{}}'


def _attempt(
    root: Schema, defs: Defs, names: list[str], shown: list[str], detail: _Detail, room: int
) -> bytes:
    writer = _Writer(defs, detail, room)
    try:
        properties = {name: writer.write(root["properties"][name], 1, frozenset()) for name in shown}
    except _TooLargeError:
        return b""
    schema: Schema = {"type": "object", "properties": properties}
    if required := [name for name in root.get("required", ()) if name in properties]:
        schema["required"] = required
    if hidden := [name for name in names if name not in properties]:
        schema["description"] = shorten(f"Also takes: {', '.join(hidden)}", room // 8)
    elif _is_closed(root):
        schema["additionalProperties"] = False
    encoded = jsontext.dumps(schema)
    return encoded if len(encoded) <= room else b""


def _is_closed(schema: Schema) -> bool:
    return schema.get("additionalProperties") is False and not schema.get("patternProperties")


def _merged(schema: Any, defs: Defs, followed: set[str]) -> Schema:
    """One schema for a schema, what it refers to and its `allOf`. Adds to the references `followed`."""
    if not isinstance(schema, dict):
        return {}
    if "$ref" not in schema and "allOf" not in schema:
        return schema
    merged = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
    parts = list(schema.get("allOf", ()))
    if "$ref" in schema and schema["$ref"] not in followed:
        followed.add(schema["$ref"])
        parts.insert(0, target(schema, defs))
    for part in parts:
        merged = _both(merged, _merged(part, defs, followed))
    return merged


def _both(first: Schema, second: Schema) -> Schema:
    """Where they differ the first is kept, which can only ask for less than both together."""
    both = second | first
    if "properties" in first and "properties" in second:
        ours, theirs = first["properties"], second["properties"]
        shared = {k: {"allOf": [v, theirs[k]]} for k, v in ours.items() if k in theirs and v is not theirs[k]}
        both["properties"] = ours | theirs | shared
    if "required" in first and "required" in second:
        both["required"] = list(dict.fromkeys(first["required"] + second["required"]))
    return both


class _Writer:
    def __init__(self, defs: Defs, detail: _Detail, room: int) -> None:
        self.defs = defs
        self.detail = detail
        self.room = room  # Counted down roughly, so that a hopeless attempt ends early.

    def write(self, given: Any, level: int, above: frozenset[str], hops: int = 0) -> Schema:
        self._spend(12)
        followed: set[str] = set()
        schema = _merged(given, self.defs, followed)
        # `hops` counts arrays and unions, which add no level but cannot nest without end either.
        folded = not above.isdisjoint(followed) or hops > self.detail.depth + 1
        above |= followed
        options = next((schema[key] for key in _UNIONS if key in schema), None)
        if options and not folded and "properties" not in schema:
            written = self._union(schema, options, level, above, hops)
        else:
            written = _either(
                [self._typed(kind, schema, level, above, hops, folded) for kind in _kinds(schema)]
            )
        return self._annotated(written, schema, level)

    def _spend(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise _TooLargeError

    def _annotated(self, written: Schema, schema: Schema, level: int) -> Schema:
        length = self.detail.text if level == 1 else self.detail.inner_text
        note = written.pop("description", "")
        if length and (text := schema.get("description", "").strip()):
            written["description"] = shorten(text, length)
            self._spend(len(written["description"]))
        if length and note and note != written.get("description"):
            written = with_note(written, shorten(note, length))
        default = schema.get("default")
        if self.detail.constraints and default is not None and len(jsontext.dumps(default)) <= 200:
            written["default"] = default
        return written

    def _union(
        self, schema: Schema, options: list[Any], level: int, above: frozenset[str], hops: int
    ) -> Schema:
        shared = {k: v for k, v in schema.items() if k not in (*_UNIONS, "description", "default", "title")}
        options = [option for option in options if option is not False]
        if options and all(isinstance(option, dict) and "const" in option for option in options):
            # An enum whose values have names.
            written = self.write(
                shared | {"enum": [each["const"] for each in options]}, level, above, hops + 1
            )
            names = ", ".join(f"{each['const']}: {each['title']}" for each in options if each.get("title"))
            return with_note(written, names) if names else written
        return _either([self.write({"allOf": [each, shared]}, level, above, hops + 1) for each in options])

    def _typed(
        self, kind: str, schema: Schema, level: int, above: frozenset[str], hops: int, folded: bool
    ) -> Schema:
        written: Schema = {"type": kind}
        if self.detail.constraints:
            written |= {key: schema[key] for key in _KEYWORDS.get(kind, ()) if key in schema}
        if "pattern" in written and not _is_portable(pattern := written["pattern"]):
            del written["pattern"]
            written["description"] = f"Must match {pattern}"
        if kind != "null" and (choices := [each for each in _choices(schema) if _is_kind(each, kind)]):
            if len(choices) <= self.detail.choices:
                written["enum"] = choices
            else:
                written["description"] = f"One of {len(choices)} values, such as {choices[0]}."
        if kind == "array":
            items = [*schema.get("prefixItems", ()), schema.get("items", {})]
            if schema.get("maxItems", len(items)) < len(items) > 1:
                items.pop()
            item = {} if folded else items[0] if len(items) == 1 else {"anyOf": items}
            written["items"] = self.write(item, level, above, hops + 1)
        elif kind == "object" and (folded or level >= self.detail.depth):
            if fields := schema.get("properties"):
                written["description"] = f"{_FOLDED} Its fields: {', '.join(fields)}"
        elif kind == "object":
            written |= self._fields(schema, level + 1, above)
        return written

    def _fields(self, schema: Schema, level: int, above: frozenset[str]) -> Schema:
        written: Schema = {}
        fields = {name: each for name, each in schema.get("properties", {}).items() if each is not False}
        options = [_merged(each, self.defs, set()) for key in _UNIONS for each in schema.get(key, ())]
        for name in {name: None for option in options for name in option.get("properties", ())}:
            if name not in fields:
                fields[name] = {
                    "anyOf": [
                        option.get("properties", {}).get(name, not _is_closed(option)) for option in options
                    ]
                }
        if fields:
            self._spend(sum(map(len, fields)))
            written["properties"] = {name: self.write(each, level, above) for name, each in fields.items()}
        if required := [name for name in schema.get("required", ()) if name in fields]:
            written["required"] = required
        rest = schema.get("additionalProperties")
        if _is_closed(schema):
            written["additionalProperties"] = False
        elif rest and isinstance(rest, dict) and not schema.get("patternProperties"):
            written["additionalProperties"] = self.write(rest, level, above)
        return written


def _choices(schema: Schema) -> list[Any]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", ()))


def _is_kind(value: Any, kind: str) -> bool:
    return is_number(value) if kind in ("integer", "number") else _KINDS.get(type(value)) == kind


def _kinds(schema: Schema) -> list[str]:
    if declared := types_of(schema):
        return declared
    if choices := _choices(schema):
        return list(dict.fromkeys(_KINDS.get(type(each), "number") for each in choices))
    return list({kind: None for key, kind in _IMPLIED.items() if key in schema})


def _either(options: list[Schema]) -> Schema:
    """As `anyOf`, since some model APIs take neither `oneOf` nor a list of types."""
    flat = [
        each for option in options for each in (option["anyOf"] if option.keys() == {"anyOf"} else [option])
    ]
    distinct = [option for index, option in enumerate(flat) if option not in flat[:index]]
    if not distinct or not all("type" in option or "anyOf" in option for option in distinct):
        return {}
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


@lru_cache(maxsize=2048)
def _is_portable(pattern: str) -> bool:
    """Model APIs compile patterns with engines of their own, and fail the request over one they cannot."""
    if len(pattern) > 200 or re.search(r"\\[pPAzZQ]|\(\?[^:]|\[\[|\[:|--|&&|~~|\|\|", pattern):
        return False
    try:
        return bool(re.compile(pattern))
    except re.error:
        return False
