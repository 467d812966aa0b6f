"""What an operation says that it answers with. Answers are passed on unchecked, so these are only hints."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...errors import ToolboothError
from ...tools.sensitive import is_secret_name
from .description import Description, Node, listed, mapping
from .operations import Operation

# Not a token that soon expires, nor `password`, which answers declare by sharing a schema with writes.
_LASTING = re.compile(r"(?!temp[_-]).*(?:secret|token|psk|(?:private|secret|auth)[_-]?key)s?", re.IGNORECASE)


def is_array(operation: Operation) -> bool:
    return any("array" in listed(each.get("type")) for each in _parts(operation.description, _of(operation)))


class Secrets:
    """Finds a field like `auth_token` in the record answered with, or in the records of a list or a page."""

    def __init__(self) -> None:
        self._found: dict[tuple[int, bool], str] = {}  # Many operations share one set of fields.

    def field_in(self, operation: Operation) -> str:
        return self._in_records(operation.description, _of(operation), top=True)

    def _in_records(self, description: Description, schemas: list[Any], *, top: bool) -> str:
        for record in _parts(description, schemas, "items", "allOf", "anyOf", "oneOf"):
            if fields := mapping(record.get("properties")):
                if (key := (id(fields), top)) not in self._found:
                    self._found[key] = self._in_fields(description, fields, top=top)
                if self._found[key]:
                    return self._found[key]
        return ""

    def _in_fields(self, description: Description, fields: Node, *, top: bool) -> str:
        parts = [(name, part) for name in sorted(fields) for part in _parts(description, [fields[name]])]
        own = next((name for name, part in parts if _is_secret(name, part)), "")
        # A record with one field is an envelope, as in {"user": …}.
        inner = [part if len(fields) == 1 else part.get("items") for _, part in parts] if top else []
        return own or self._in_records(description, inner, top=False)


def _is_secret(name: str, field: Node) -> bool:
    lasts = _LASTING.fullmatch(name) or (name.lower() == "password" and field.get("readOnly") is True)
    if not lasts or "enum" in field or field.get("writeOnly") is True:
        return False
    kinds = listed(field.get("type"))
    return ("string" in kinds or "object" in kinds) and is_secret_name(name.removesuffix("s"))


def _of(operation: Operation) -> list[Any]:
    responses = _parts(operation.description, [mapping(operation.node.get("responses")).get("200")])
    media = [each for one in responses for each in (one, *mapping(one.get("content")).values())]
    return [mapping(each).get("schema") for each in media]


def _parts(description: Description, nodes: list[Any], *through: str) -> Iterator[Node]:
    pending, seen = list(nodes), set()
    for node in pending:
        if node and id(node) not in seen:
            seen.add(id(node))
            with suppress(ToolboothError):
                yield (part := description.follow(node))
                pending += [each for key in through for each in listed(part.get(key))]
