"""From OpenAPI's schemas to the JSON Schema of what a caller may send."""

import re
from typing import Any

from ...errors import ToolboothError
from ...tools.definition import Schema
from ...tools.schemas import BOUNDS, COUNTS, DEFS, MANY, NAMED, ONE, is_number, with_note
from ...tools.tags import TYPE_WORDS
from .description import Description, digest_of, listed, mapping, prose, text

FILE_NOTE = "A file: its text, or a URL like data:image/png;name=logo.png;base64,…"

# Before 2020-12, a tuple was a list of `items` and its `additionalItems`.
_ONE, _MANY = ONE | {"additionalItems"}, MANY | {"items"}
_PLAIN = {"type", "format", "enum", "const", "default", "title", "description", "writeOnly", "pattern"}
_PLAIN |= {"required", "dependentRequired", "uniqueItems", "contentEncoding", "contentMediaType"}
_NUMBERS = {*BOUNDS, *COUNTS}


class Schemas:
    """Converts each shared schema once, however many operations use it."""

    def __init__(self, description: Description) -> None:
        self._description = description
        self._references: dict[str, str] = {}  # By the name under `$defs`.
        self._converted: dict[str, tuple[Any, list[str]]] = {}  # Each with the names that it refers to.

    def convert(self, node: Any) -> Any:
        if isinstance(node, bool):
            return node
        schema: Schema = {}
        for key, value in (node := mapping(node)).items():
            if key in _PLAIN:
                schema[key] = value
            elif key in _NUMBERS:
                schema[key] = _number(value)
            elif key == "$ref" and isinstance(value, str):
                schema[key] = DEFS + self._name(value)
            elif key in _MANY and isinstance(value, list):
                schema[key] = [self.convert(each) for each in value]
            elif key in _ONE:
                schema[key] = self.convert(value)
            elif key in NAMED:
                schema[key] = {name: self.convert(each) for name, each in mapping(value).items()}
        if "properties" in schema or "required" in schema or "allOf" in schema:
            self._drop_read_only(node, schema)
        return _mend(node, schema)

    def definition(self, reference: str) -> Any:
        """What a reference in a converted schema stands for."""
        return self._shared(reference.removeprefix(DEFS))[0]

    def reachable(self, schema: Any) -> Schema:
        """The `$defs` that a converted schema needs."""
        defs, pending = {}, _names_in(schema)
        for name in pending:
            if name not in defs:
                defs[name], more = self._shared(name)
                pending += more
        return defs

    def _shared(self, name: str) -> tuple[Any, list[str]]:
        if name not in self._converted:
            target = self._description.target(reference := self._references[name])
            if not isinstance(target, dict | bool):
                raise ToolboothError(f"The reference #{reference.partition('#')[2]} is not a schema.")
            self._description.follow(target)  # Refuses a circle of nothing but references.
            schema = self.convert(target)
            self._converted[name] = schema, _names_in(schema)
        return self._converted[name]

    def _name(self, reference: str) -> str:
        name = re.sub(r"[^A-Za-z0-9_.-]", "_", reference.rstrip("#").rpartition("/")[2])
        if self._references.setdefault(name, reference) != reference:
            name = f"{name}_{digest_of(reference.encode())[:8]}"
            self._references[name] = reference
        return name

    def _drop_read_only(self, node: Schema, schema: Schema) -> None:
        names = self._read_only(node, set())
        for part in (schema, *map(mapping, schema.get("allOf", ()))) if names else ():
            for name in names:
                part.get("properties", {}).pop(name, None)
            if isinstance(part.get("required"), list):
                part["required"] = [name for name in part["required"] if text(name) not in names]

    def _read_only(self, node: Schema, seen: set[str]) -> set[str]:
        """The fields that only the server sets, among a schema's own and those that it inherits."""
        names = {name for name, each in mapping(node.get("properties")).items() if self._is_read_only(each)}
        for part in map(mapping, listed(node.get("allOf"))):
            if (reference := text(part.get("$ref"))) not in seen:
                seen |= {reference} - {""}
                names |= self._read_only(self._description.follow(part), seen)
        return names

    def _is_read_only(self, node: Any) -> bool:
        parts = [node, *listed(mapping(node).get("allOf"))]
        return mapping(node).get("readOnly") is True or any(
            self._description.follow(part).get("readOnly") is True for part in parts
        )


def is_file(schema: Schema) -> bool:
    return schema.get("format") == "binary"


def _number(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,100}(\.[0-9]+)?", value):
        return float(value) if "." in value else int(value)
    return value


def _mend(node: Schema, schema: Schema) -> Schema:
    """Say in JSON Schema what OpenAPI's own keywords, and the habits of its generators, mean."""
    if "description" in schema:
        schema["description"] = prose(schema["description"])
    if "defaultValue" in node:
        schema.setdefault("default", node["defaultValue"])
    # Generated options overlap, or are told apart only by a discriminator. The upstream knows which it is.
    if "oneOf" in schema and "anyOf" not in schema:
        schema["anyOf"] = schema.pop("oneOf")
    if "type" in schema:
        _mend_type(schema)
    if is_file(schema):
        schema = with_note(schema, FILE_NOTE)
    return _or_null(schema) if node.get("nullable", node.get("x-nullable")) is True else schema


def _mend_type(schema: Schema) -> None:
    given = [str(kind).lower() for kind in listed(schema.pop("type"))]
    media = text(schema.get("contentMediaType"))
    raw = "contentMediaType" in schema and "contentEncoding" not in schema and "json" not in media
    if given == ["file"] or (given == ["string"] and (raw or schema.get("contentEncoding") == "binary")):
        schema |= {"type": "string", "format": "binary"}
    elif given and all(kind in TYPE_WORDS for kind in given):
        schema["type"] = TYPE_WORDS[given[0]] if len(given) == 1 else [TYPE_WORDS[kind] for kind in given]
    if "default" in schema and schema.get("type") in ("integer", "number"):
        schema["default"] = _number(schema["default"])
        if not is_number(schema["default"]):  # A model that copied "n/a" would be refused.
            del schema["default"]
    if isinstance(choices := schema.get("enum"), list):
        # Choices that contradict the type would leave no valid value.
        if schema.get("type") == "string":
            schema["enum"] = [each if isinstance(each, str | None) else str(each).lower() for each in choices]
        elif schema.get("type") in ("integer", "number"):
            schema["enum"] = [_number(each) for each in choices]
        elif schema.get("type") == "array" and not any(isinstance(each, list) for each in choices):
            schema["items"] = {"enum": schema.pop("enum")} | mapping(schema.get("items"))


def _or_null(schema: Schema) -> Schema:
    if schema.keys() & {"$ref", "allOf", "anyOf", "const"}:
        said = {key: schema.pop(key) for key in ("description", "default") if key in schema}
        return said | {"anyOf": [schema, {"type": "null"}]}
    if "type" in schema:
        schema["type"] = [*listed(schema["type"]), "null"]
    if schema.get("enum") and None not in listed(schema["enum"]):
        schema["enum"] = [*listed(schema["enum"]), None]
    return schema


def _names_in(schema: Any) -> list[str]:
    names, pending = [], [schema]
    for each in pending:
        for key, value in mapping(each).items():
            if key == "$ref":
                names.append(value.removeprefix(DEFS))
            elif key in NAMED:
                pending += value.values()
            elif key in _ONE or key in _MANY:
                pending += listed(value)
    return names
