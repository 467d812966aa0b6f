"""From a schema as its author wrote it to the normal form that the rest of the package relies on.

In normal form a schema is 2020-12, every keyword has the right shape, every pattern runs on RE2,
every reference is `#/$defs/NAME`, and the root is an object whose `properties` name every argument.
"""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from .. import jsontext
from ..errors import ToolboothError
from .definition import Schema
from .regexes import compiled
from .root import flatten
from .schemas import BOUNDS, COUNTS, DEFS, MANY, NAMED, ONE, exact, is_number, possible_types, with_note
from .tags import TYPE_WORDS, lift_tags, strip_tags

_ONE = ONE | {"unevaluatedProperties", "unevaluatedItems"}
# `$schema` would switch jsonschema back to its own, unsafe keywords; the others are resolved here.
_DROPPED = {"$schema", "$id", "$anchor", "$dynamicAnchor", "$defs", "definitions", "$comment"}
_DATED = {"nullable", "dependencies", "exclusiveMinimum", "exclusiveMaximum", "$dynamicRef", "items"}
_PLAIN_REFERENCE = re.compile(r"#/\$defs/([\w.-]+)", re.ASCII)


def _are_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


_SHAPES: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(BOUNDS, is_number),
    **dict.fromkeys(COUNTS, lambda value: is_number(value) and value >= 0),
    **dict.fromkeys(("pattern", "$ref"), lambda value: isinstance(value, str)),
    **dict.fromkeys(MANY | {"enum"}, lambda value: isinstance(value, list)),
    **dict.fromkeys(NAMED, lambda value: isinstance(value, dict)),
    "multipleOf": lambda value: is_number(value) and value > 0,
    "uniqueItems": lambda value: isinstance(value, bool),
    "required": _are_names,
    "dependentRequired": lambda value: isinstance(value, dict) and all(map(_are_names, value.values())),
}


def normalize(schema: Any) -> Schema:
    """The input is left as it is. A schema that calls cannot be checked against is refused."""
    if not isinstance(schema, dict):
        raise _unusable("it is not an object")
    cleaner = _Cleaner(schema)
    try:
        root = cleaner.clean(schema, "#")
        cleaner.finish()
    except RecursionError:
        raise _unusable("it is nested too deeply") from None
    if "object" not in (possible_types(root, cleaner.defs) or {"object"}):
        raise _unusable("it must describe an object")
    root = flatten(root, cleaner.defs)
    return {**root, "$defs": cleaner.defs} if cleaner.defs else root


def _unusable(cause: str) -> ToolboothError:
    return ToolboothError(f"The input schema cannot be used: {cause}.")


class _Cleaner:
    def __init__(self, root: Schema) -> None:
        self.root = root
        self.defs: dict[str, Any] = {}
        self.pending: list[tuple[str, str]] = []
        self.dropped_patterns = 0

    def finish(self) -> None:
        for name, reference in self.pending:
            self.defs[name] = self.clean(self._look_up(reference), reference)

    def clean(self, given: Any, where: str) -> Any:
        if not isinstance(given, dict):
            if isinstance(given, bool):
                return given
            raise _unusable(f"{where} is not a schema")
        if not _DATED.isdisjoint(given):
            given = _modernize(given)
        schema: Schema = {}
        for key, value in given.items():
            if key in ("description", "title", "format"):
                if isinstance(value, str):
                    schema[key] = value
            elif not _says_nothing(key, value):
                dropped_before = self.dropped_patterns
                schema[key] = self._keyword(key, value, where)
                if self.dropped_patterns > dropped_before:
                    _loosen(schema, key)
        if schema.get("properties"):
            _lift_required(schema, given["properties"])
        if "{@" in schema.get("description", ""):
            referred = self._look_up(given["$ref"]) if "$ref" in schema else None
            defs = {schema["$ref"].removeprefix(DEFS): _types_only(referred, where)} if referred else {}
            schema = lift_tags(schema, possible_types(schema, defs))
        return self._usable_patterns(schema)

    def _keyword(self, key: str, value: Any, where: str) -> Any:
        if key == "type":
            return _type(value, where)
        if value == [] and (key == "properties" or key in _ONE):  # How PHP writes an empty object.
            return {}
        if key in _SHAPES and not _SHAPES[key](value):
            raise _unusable(f"`{key}` at {where} has the wrong shape")
        if key in _ONE:
            return self.clean(value, f"{where}/{key}")
        if key in MANY:
            return [self.clean(each, f"{where}/{key}/{index}") for index, each in enumerate(value)]
        if key in NAMED:
            return {str(name): self.clean(each, f"{where}/{key}/{name}") for name, each in value.items()}
        if key == "$ref":
            return self._refer(value)
        return list(dict.fromkeys(value)) if key == "required" else value

    def _refer(self, reference: str) -> str:
        plain = _PLAIN_REFERENCE.fullmatch(reference)
        name = plain[1] if plain else jsontext.digest(reference)[:16]
        if name not in self.defs:
            self.defs[name] = True
            self.pending.append((name, reference))
        return DEFS + name

    @cached_property
    def _resolver(self) -> Any:
        from referencing import Registry
        from referencing.jsonschema import DRAFT202012

        return Registry().resolver_with_root(DRAFT202012.create_resource(self.root))

    def _look_up(self, reference: str) -> Any:
        from referencing.exceptions import Unresolvable

        try:
            if plain := _PLAIN_REFERENCE.fullmatch(reference):
                return self.root["$defs"][plain[1]]
            return self._resolver.lookup(reference).contents
        except (Unresolvable, LookupError, TypeError, ValueError, AttributeError):
            raise _unusable(f"the reference {reference[:200]} leads to nothing inside it") from None

    def _usable_patterns(self, schema: Schema) -> Schema:
        if "pattern" in schema and compiled(schema["pattern"]) is None:
            self.dropped_patterns += 1
            pattern = schema.pop("pattern")
            schema = with_note(schema, f"Must match {pattern}")
        for pattern in sorted(schema.get("patternProperties", ())):
            if compiled(pattern) is None:
                self.dropped_patterns += 1
                del schema["patternProperties"][pattern]
                schema = with_note(schema, f"Takes keys that match {pattern}")
                schema["additionalProperties"] = True
        if "title" in schema:
            schema["title"] = strip_tags(schema["title"])
        return schema


def _says_nothing(key: str, value: Any) -> bool:
    """Serialisers write null or `[]` for what is unset, and infinity for no bound."""
    if value is None:
        return key not in ("const", "default")
    if key in _SHAPES:
        if key == "required" and isinstance(value, bool):
            return True
        return (value == [] and key != "properties") or (is_number(value) and not exact(value).is_finite())
    return key in _DROPPED or (key == "type" and value in ("any", "", []))


def _type(value: Any, where: str) -> str | list[str]:
    if isinstance(value, list):
        return list(dict.fromkeys(str(_type(str(word), where)) for word in value))
    if isinstance(value, str) and (kind := TYPE_WORDS.get(value.lower())):
        return kind
    raise _unusable(f"{str(value)[:50]!r} at {where} is not a type")


def _types_only(schema: Any, where: str) -> Schema:
    return {"type": _type(schema["type"], where)} if isinstance(schema, dict) and schema.get("type") else {}


def _modernize(given: Schema) -> Schema:
    """The spellings of drafts 4 to 7 and of OpenAPI 3.0, as 2020-12 has them."""
    schema = dict(given)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"], schema["items"] = schema["items"], schema.pop("additionalItems", None)
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool):
            schema[exclusive] = schema.pop(bound, None) if schema[exclusive] else None
    if isinstance(schema.get("dependencies"), dict):
        needs = schema.pop("dependencies").items()
        schema["dependentSchemas"] = {k: {"required": v} if isinstance(v, list) else v for k, v in needs}
    if "$dynamicRef" in schema:
        schema["$ref"] = schema.pop("$dynamicRef")
    if schema.pop("nullable", None) is True and isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"], "null"]
        if schema.get("enum") and isinstance(schema["enum"], list) and None not in schema["enum"]:
            schema["enum"] = [*schema["enum"], None]
    return schema


def _lift_required(schema: Schema, properties: Schema) -> None:
    """Hand-written schemas put `required: true` on the property, as draft 3 did."""
    marked = [
        name for name, each in properties.items() if isinstance(each, dict) and each.get("required") is True
    ]
    if marked:
        schema["required"] = sorted({*schema.get("required", ()), *map(str, marked)})


def _loosen(schema: Schema, key: str) -> None:
    """A dropped pattern lets more through, which under `not` or `oneOf` would refuse valid values."""
    if key == "not":
        del schema[key]
    elif key == "oneOf":
        schema.setdefault("anyOf", schema.pop(key))
