"""One value's schema in plain keywords, at a chosen level of detail, never stricter than it was."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from .. import jsontext
from .definition import Schema
from .schemas import BOUNDS, Defs, is_closed, is_number, merged, shorten, types_of, with_note

_KEYWORDS = {
    "string": ("format", "minLength", "maxLength", "pattern"),
    "integer": BOUNDS,
    "number": BOUNDS,
    "array": ("minItems", "maxItems", "uniqueItems"),
    "object": ("minProperties", "maxProperties"),
}
_KINDS = {str: "string", bool: "boolean", int: "integer", list: "array", dict: "object", type(None): "null"}
_IMPLIED = {"properties": "object", "additionalProperties": "object", "items": "array"}
_REQUIRED_LEVELS = 5
_UNIONS = ("anyOf", "oneOf")
# Strict clients object to `{}` and to an array without items, so "anything" is spelled out. The
# spelling has to end somewhere, and does so with a bound that every value meets.
_ANYTHING = [{"type": kind} for kind in ("string", "number", "boolean", "object", "null")] + [
    {"type": "array", "items": {"minItems": 0}}
]


@dataclass(frozen=True)
class Detail:
    depth: int  # How many levels of objects show their fields, the root included.
    text: int  # The longest description of an argument.
    inner_text: int  # And of anything inside one.
    choices: int  # The longest enum.
    constraints: bool = True


class NoRoomError(Exception):
    pass


class _Place(NamedTuple):
    level: int = 1
    above: frozenset[str] = frozenset()  # The references that led here.
    hops: int = 0  # Arrays and unions since the last object: they add no level, but must end too.


class Outliner:
    def __init__(self, defs: Defs, detail: Detail, room: int) -> None:
        self.defs = defs
        self.detail = detail
        self.room = room  # Counted down roughly, so that a hopeless attempt ends early.

    def argument(self, schema: Any) -> Schema:
        return self._outline(schema, _Place())

    def _spend(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise NoRoomError

    def _outline(self, given: Any, place: _Place) -> Schema:
        self._spend(12)
        followed: set[str] = set()
        schema = merged(given, self.defs, followed)
        repeated = bool(followed) and followed <= place.above
        inner = _Place(place.level, place.above | followed, place.hops + 1)
        options: list[Any] = next((schema[key] for key in _UNIONS if key in schema), [])
        extends = followed.isdisjoint(place.above) and any(map(_adds_fields, options))
        if "properties" in schema and not extends:
            options = []
        if place.hops > 3 * self.detail.depth:
            outline = _either([])
        elif options and not repeated:
            outline = self._union(schema, options, inner)
        else:
            outline = _either([self._typed(kind, schema, inner, repeated) for kind in _kinds(schema)])
        return self._annotated(outline, schema, place)

    def _annotated(self, outline: Schema, schema: Schema, place: _Place) -> Schema:
        length = self.detail.text if place.level == 1 else self.detail.inner_text
        note = outline.pop("description", "")
        if length and (text := schema.get("description", "").strip()):
            outline["description"] = shorten(text, length)
            self._spend(len(outline["description"]))
        # A note stands for something left out, so it outlasts the descriptions around it.
        if self.detail.text and note and note != outline.get("description"):
            outline = with_note(outline, shorten(note, max(length, self.detail.text // 2)))
        default = schema.get("default")
        if self.detail.constraints and default not in (None, {}) and len(jsontext.dumps(default)) <= 200:
            outline["default"] = default
        return outline

    def _union(self, schema: Schema, options: list[Any], place: _Place) -> Schema:
        shared = {key: schema[key] for key in schema if key not in (*_UNIONS, "description", "default")}
        options = [option for option in options if option is not False]
        if options and all(isinstance(option, dict) and "const" in option for option in options):
            options = [each for each in options if each["const"] in (_choices(shared) or [each["const"]])]
            outline = self._outline(shared | {"enum": [option["const"] for option in options]}, place)
            labels = ((each["const"], each.get("title") or each.get("description")) for each in options)
            legend = ", ".join(f"{value}: {label}" for value, label in labels if label)
            return with_note(outline, legend) if legend else outline
        return _either([self._outline({"allOf": [option, shared]}, place) for option in options])

    def _typed(self, kind: str, schema: Schema, place: _Place, repeated: bool) -> Schema:
        outline: Schema = {"type": kind}
        if self.detail.constraints:
            outline |= {key: schema[key] for key in _KEYWORDS.get(kind, ()) if key in schema}
        if "pattern" in outline and not _is_portable(outline["pattern"]):
            outline["description"] = f"Must match {outline.pop('pattern')}"
        if kind != "null" and (choices := [each for each in _choices(schema) if _is_kind(each, kind)]):
            if len(choices) <= self.detail.choices:
                outline["enum"] = choices
            else:
                outline["description"] = f"One of {len(choices)} values, such as {choices[0]}."
        if kind == "array":
            outline["items"] = self._outline(_item(schema), place)
        elif kind == "object" and not repeated and place.level < self.detail.depth:
            outline |= self._fields(schema, _Place(place.level + 1, place.above))
        elif kind == "object" and schema.get("properties"):
            needed = schema.get("required", ())
            outline["description"] = f"Fields: {', '.join(dict.fromkeys([*needed, *schema['properties']]))}"
            # Folded, it still shows what no call can do without.
            if self.detail.constraints and place.level < self.detail.depth + _REQUIRED_LEVELS:
                fields = {name: each for name, each in schema["properties"].items() if name in needed}
                within = _Place(place.level + 1, place.above)
                outline |= self._fields({"properties": fields, "required": needed}, within)
        return outline

    def _fields(self, schema: Schema, place: _Place) -> Schema:
        outline: Schema = {}
        if fields := {name: each for name, each in schema.get("properties", {}).items() if each is not False}:
            self._spend(sum(map(len, fields)))
            outline["properties"] = {name: self._outline(each, place) for name, each in fields.items()}
        if required := [name for name in schema.get("required", ()) if name in fields]:
            outline["required"] = required
        rest = schema.get("additionalProperties")
        if is_closed(schema):
            outline["additionalProperties"] = False
        elif rest and isinstance(rest, dict) and not schema.get("patternProperties"):
            outline["additionalProperties"] = self._outline(rest, place)
        return outline


def _adds_fields(option: Any) -> bool:
    return isinstance(option, dict) and not option.keys().isdisjoint(("properties", "$ref", "allOf"))


def _item(schema: Schema) -> Any:
    """What any item of an array may be. A tuple's positions become alternatives."""
    items = schema.get("prefixItems", [])
    if not items or schema.get("maxItems", len(items) + 1) > len(items):
        items = [*items, schema.get("items", True)]
    return items[0] if len(items) == 1 else {"anyOf": items}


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
    """As `anyOf`, since some model APIs take neither `oneOf` nor a list of types. With none, anything."""
    if len(options) == 1:
        return options[0]
    flat = [each for one in options for each in (one["anyOf"] if list(one) == ["anyOf"] else [one])]
    distinct = list({jsontext.dumps(option): option for option in flat}.values())
    return dict(distinct[0]) if len(distinct) == 1 else {"anyOf": distinct or _ANYTHING}


@lru_cache(maxsize=2048)
def _is_portable(pattern: str) -> bool:
    """Model APIs compile patterns with engines of their own, and fail the request over one they cannot."""
    if len(pattern) > 200 or re.search(r"\\[pPAzZQ]|\(\?[^:]|\[\[|\[:|--|&&|~~|\|\|", pattern):
        return False
    try:
        return bool(re.compile(pattern))
    except (re.error, OverflowError):
        return False
