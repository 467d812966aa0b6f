"""Which of a request body's media types is used, and the fields that it has at its top."""

from dataclasses import dataclass, field
from typing import Any

from ...errors import ToolboothError
from ...tools.definition import Schema
from ...tools.schemas import united
from .binding import Format
from .description import Node, listed, mapping
from .schemas import Schemas, is_file

MAX_PARTS = 5000

_BEST_FIRST = ["application/json;", "/merge-patch+json", "/json;", "+json", "*/*"]
_BEST_FIRST += ["urlencoded", "multipart/", "text/plain"]


def choose_media(content: Node, schemas: Schemas) -> tuple[str, Format, Node]:
    """The media type to send, how to write it, and what the description says of it."""
    media = min(content, key=lambda media: _rank(media.lower()))
    said = mapping(content[media])
    schema = mapping(schemas.convert(said.get("schema")))
    schema = mapping(schemas.definition(schema["$ref"])) if "$ref" in schema else schema
    kind = media.lower().partition(";")[0].strip()
    if is_file(schema):
        named = [each for each in content if not any(sign in each for sign in ("json", "*", "multipart"))]
        return (named or ["application/octet-stream"])[0], "raw", said
    if kind in ("*/*", "application/*", "application/*+json"):
        return "application/json", "json", said
    if kind.endswith(("/json", "+json")):
        return media, "json", said
    if kind == "application/x-www-form-urlencoded":
        return media, "form", said
    if kind.startswith("multipart/"):
        return kind, "multipart", said
    return "application/octet-stream" if "*" in kind else media, "raw", said


def _rank(media: str) -> tuple[int, str]:
    rank = next((rank for rank, sign in enumerate(_BEST_FIRST) if sign in f"{media};"), len(_BEST_FIRST))
    return rank + ("json-patch" in media), media


@dataclass
class Shape:
    """An object's fields, gathered from its references, its `allOf` and its unions."""

    fields: dict[str, Any] = field(default_factory=dict)
    required: set[str] = field(default_factory=set)
    unions: list[list["Shape"]] = field(default_factory=list)
    closed: bool = False
    is_object: bool = True

    def all_fields(self) -> dict[str, Any]:
        options = (option for union in self.unions for option in union)
        return united(each for option in options for each in option.all_fields().items()) | self.fields

    def always_required(self) -> set[str]:
        shared = (set.intersection(*(option.always_required() for option in union)) for union in self.unions)
        return self.required.union(*shared)

    def conditions(self, names: dict[str, str]) -> list[Schema]:
        """What the unions demand, of the arguments that `names` gives for the fields."""
        return [{"anyOf": [option._as_option(names) for option in union]} for union in self.unions]

    def _as_option(self, names: dict[str, str]) -> Schema:
        others = dict.fromkeys(names, False) if self.closed and not self.unions else {}
        fields = others | self.fields
        return {
            "properties": {names[name]: each for name, each in fields.items() if name in names},
            "required": sorted(names[name] for name in self.required if name in names),
            "allOf": self.conditions(names),
        }

    def absorb(self, part: "Shape") -> None:
        for name, schema in part.fields.items():
            own = self.fields.get(name, schema)
            self.fields[name] = schema if own == schema else {"allOf": [own, schema]}
        self.required |= part.required
        self.unions += part.unions
        self.closed |= part.closed
        self.is_object &= part.is_object


def shape_of(schema: Any, schemas: Schemas) -> Shape:
    budget = iter(range(MAX_PARTS))

    def gather(node: Schema, above: frozenset[str]) -> Shape:
        if next(budget, None) is None:
            raise ToolboothError(f"Its body is put together from more than {MAX_PARTS:,} parts.")
        fields = dict(node.get("properties", {}))
        required = {name for name in listed(node.get("required")) if isinstance(name, str)}
        required |= {name for name, each in fields.items() if mapping(each).get("required") is True}
        is_object = "object" in listed(node.get("type", "object"))
        shape = Shape(fields, required, [], node.get("additionalProperties") is False, is_object)
        if "$ref" in node and node["$ref"] not in above:
            shape.absorb(gather(mapping(schemas.definition(node["$ref"])), above | {node["$ref"]}))
        for part in node.get("allOf", ()):
            shape.absorb(gather(mapping(part), above))
        given = map(mapping, node.get("anyOf", ()))
        options = [gather(each, above) for each in given if each.get("type") != "null"]
        if len(options) == 1:
            shape.absorb(options[0])
        elif options:
            shape.unions.append(options)
            shape.is_object &= all(option.is_object for option in options)
        return shape

    return gather(mapping(schema), frozenset())
