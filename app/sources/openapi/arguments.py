"""One flat object of arguments for an operation, and the binding that says where each of them goes."""

import re
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

from ...errors import ToolboothError
from ...tools.definition import Schema
from ...tools.keys import safe_key
from ...tools.schemas import with_note
from .binding import Body, Slot
from .bodies import Shape, choose_media, shape_of
from .description import Node, listed, mapping, prose, text
from .operations import Operation
from .reserved import Reserved, overrides_method
from .schemas import Schemas, is_file

PLACES = ("path", "query", "querystring", "header", "cookie", "body")
PLACEHOLDER = "request_data"  # What Restler calls the argument that receives a whole, free-form body.

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")


@dataclass
class _Argument:
    slot: Slot
    schema: Any
    required: bool


class Inputs:
    def __init__(self, operation: Operation, schemas: Schemas, reserved: Reserved) -> None:
        self._operation = operation
        self._schemas = schemas
        self._reserved = reserved
        self._shape = Shape()
        self._optional = False
        self.body: Body | None = None
        shown = [each for each in operation.parameters() if not reserved.covers(each["in"], each["name"])]
        self._arguments = _named([*map(self._parameter, shown), *self._body(operation.body())])

    @property
    def slots(self) -> dict[str, Slot]:
        return {name: argument.slot for name, argument in self._arguments.items()}

    def schema(self) -> Schema:
        schema: Schema = {
            "type": "object",
            "properties": {name: argument.schema for name, argument in self._arguments.items()},
            "required": sorted(name for name, argument in self._arguments.items() if argument.required),
            "additionalProperties": False,
        }
        fields = {slot["name"]: name for name, slot in self.slots.items() if slot["place"] == "body"}
        if not self._optional:
            schema["allOf"] = self._shape.conditions(fields)
        elif needed := sorted(fields[name] for name in self._shape.always_required() if name in fields):
            schema["dependentRequired"] = dict.fromkeys(fields.values(), needed)
        return schema | {"$defs": self._schemas.reachable(schema)}

    def _parameter(self, parameter: Node) -> _Argument:
        place, name = parameter["in"], parameter["name"]
        if place in ("header", "cookie") and not _HEADER_NAME.fullmatch(name):
            raise ToolboothError(f"{name!r} cannot be the name of a {place}.")
        slot, given = _styled({"place": place, "name": name}, parameter), parameter.get("schema")
        for media, said in list(mapping(parameter.get("content")).items())[:1]:
            given = mapping(said).get("schema")
            slot |= {"style": "json"} if "json" in media else {}
        if "defaultValue" in parameter:
            given = {"default": parameter["defaultValue"]} | mapping(given)
        schema = _described(self._schemas.convert(given), parameter)
        return _Argument(slot, schema, parameter.get("required") in (True, "true"))

    def _body(self, body: Node) -> list[_Argument]:
        if not (content := mapping(body.get("content"))):
            return []
        media, form, said = choose_media(content, self._schemas)
        schema = self._schemas.convert(said.get("schema"))
        shape = shape_of(schema, self._schemas)
        fields = shape.all_fields() if shape.is_object and form != "raw" else {}
        required = body.get("required") is True
        self.body = {"media": media, "format": form, "even_if_empty": False}
        if list(fields) == [PLACEHOLDER] or (not fields and body.get("name") == PLACEHOLDER):
            schema, fields = {"type": "object", "description": "The fields to write, by name."}, {}
        elif form == "raw" and shape.is_object:
            schema = with_note(_described({"type": "string"}, body), f"The whole body, as {media}.")
        if not fields:
            return [_Argument(self._slot("", schema, {}), _described(schema, body), required)]
        # Few authors say that a body is required, so only their saying otherwise makes it optional.
        self._optional = body.get("required") is False
        self._shape = Shape() if self._is_partial(body) else shape
        may_lack = self._optional or self._operation.verb in ("GET", "DELETE")
        self.body["even_if_empty"] = required or not may_lack
        needed = set() if self._optional else self._shape.always_required()
        encodings = mapping(said.get("encoding"))
        return [
            _Argument(self._slot(name, each, mapping(encodings.get(name))), each, name in needed)
            for name, each in fields.items()
            if name
            and not (overrides_method(name) if form == "json" else self._reserved.covers("form", name))
        ]

    def _is_partial(self, body: Node) -> bool:
        """A PATCH that borrows its PUT's schema does not need the fields that the PUT needs."""
        operation = self._operation
        if operation.verb != "PATCH" or not isinstance(put := operation.item.get("put"), dict):
            return False
        whole = Operation(operation.description, "PUT", operation.path, operation.item, put).body()
        return whole.get("content") == body.get("content")

    def _slot(self, name: str, schema: Any, encoding: Node) -> Slot:
        slot: Slot = {"place": "body", "name": name}
        if self.body and self.body["format"] == "json":
            return slot
        if media := text(encoding.get("contentType")).partition(",")[0]:
            slot["media"] = media
        return slot | {"style": "file"} if self._holds_files(schema) else _styled(slot, encoding)

    def _holds_files(self, schema: Any) -> bool:
        parts, seen = [mapping(schema)], set()
        for part in parts:
            within = [*listed(part.get("items")), *part.get("anyOf", ()), *part.get("allOf", ())]
            parts += map(mapping, within)
            if "$ref" in part and part["$ref"] not in seen:
                seen.add(part["$ref"])
                parts.append(mapping(self._schemas.definition(part["$ref"])))
        return any(map(is_file, parts))


def _styled(slot: Slot, said: Node) -> Slot:
    if style := text(said.get("style")):
        slot["style"] = style
    if isinstance(said.get("explode"), bool):
        slot["explode"] = said["explode"]
    return slot


def _described(schema: Any, said: Node) -> Any:
    description = prose(said.get("description"))
    if not description or not isinstance(schema, dict):
        return schema
    own = text(schema.get("description"))
    if own and not own.startswith(description):
        return with_note(schema | {"description": description}, own)
    return schema | {"description": own or description}


def _named(arguments: list[_Argument]) -> dict[str, _Argument]:
    """Of those that want one name, the earliest place keeps it, and there the one that was not renamed."""
    wanted = [safe_key(each.slot["name"] or "body") for each in arguments]
    ranks = [
        (PLACES.index(each.slot["place"]), name != each.slot["name"], each.slot["name"])
        for each, name in zip(arguments, wanted, strict=True)
    ]
    order = sorted(range(len(arguments)), key=ranks.__getitem__)
    first = {wanted[at]: at for at in reversed(order)}
    names, taken = {at: name for name, at in first.items()}, set(first)
    for at in order:
        if at not in names:
            placed = f"{arguments[at].slot['place']}_{wanted[at]}"
            others = chain([placed[:64]], (f"{placed[:58]}_{number}" for number in count(2)))
            names[at] = next(name for name in others if name not in taken)
            taken.add(names[at])
    return {names[at]: argument for at, argument in enumerate(arguments)}
