"""Parameter hints in a description, such as `Parameters: q (string, search words), limit (int, optional)`."""

import re
from typing import Any

from ... import jsontext
from ...errors import ToolboothError
from ...tools.definition import Schema
from ...tools.tags import schema_of_type

_HEADING = re.compile(r"\b(?:parameters?|params|arguments|args) ?:", re.IGNORECASE)
_NONE = re.compile(r"\s*none\s*(?:\.|$)", re.IGNORECASE)
_NAME = re.compile(r"(?:[\s,;*•-]|and\s)*+`?([^\W\d][\w.-]*+)`?\s*\(")
_ANOTHER = re.compile(r"[ \t]*(?:[,;]|and\s)|\s*[*•-]\s")
_PRESENCE = re.compile(r"(optional|required)\b\s*(:?)\s*(.*)", re.IGNORECASE | re.DOTALL)
_DEFAULT = re.compile(r"defaults?(?: to| is)?[\s:=]+(.+)", re.IGNORECASE)
_ONE_OF = re.compile(r"(?:one of|either)[\s:]+(.+)", re.IGNORECASE)
_CHOICES = re.compile(r"""(?:["']?[\w.+-]++["']?\s*[/|]\s*)+["']?[\w.+-]++["']?""")
_DATE_FORMAT = re.compile(r"[ymd/]+", re.IGNORECASE)
_TYPES_OF = {bool: "boolean", int: "integer number", float: "number", list: "array", dict: "object"}


def read_hints(description: str) -> tuple[str, Schema]:
    """The description less its hints, and the schema that they make. Without hints, any object will do."""
    anything = {"type": "object", "additionalProperties": True}
    if not (heading := _HEADING.search(description)):
        return description, anything
    properties, required, position = {}, [], heading.end()
    if none := _NONE.match(description, position):
        position = none.end()
    while not none and (name := _NAME.match(description, position)):
        if not (bracket := _bracket(description, name.end())):
            break
        pieces, position = bracket
        properties[name[1]], optional = _parameter(pieces)
        required += [] if optional else [name[1]]
    schema = {"type": "object", "properties": properties, "required": list(dict.fromkeys(required))}
    rest = description[position:]
    if not (none or properties):
        return description, anything
    if _ANOTHER.match(rest) or "(" in rest:  # What could not be read must still be possible to send.
        return description, schema | anything
    text = f"{description[: heading.start()].rstrip()} {rest.lstrip('.').strip()}".strip()
    return text, schema | {"additionalProperties": False}


def _bracket(text: str, start: int) -> tuple[list[str], int] | None:
    """The comma-separated pieces of the bracket that is open at `start`, and where it ends."""
    pieces, depth = [], 0
    for mark in re.compile(r"\\.|[][(){},;]").finditer(text, start):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth < 0 or (depth == 0 and mark[0] in ",;"):
            pieces.append(text[start : mark.start()].strip())
            start = mark.end()
        if depth < 0:
            return pieces, start
    return None


def _parameter(pieces: list[str]) -> tuple[Schema, bool]:
    kind, _, listed = pieces[0].partition(":")
    schema = dict(schema_of_type(kind.strip()))
    optional, words = kind.startswith("?"), []
    for index, piece in enumerate([listed.strip(), *pieces[1:]] if schema else pieces):
        may_list = index == 0 and bool(schema)  # Only after a colon: `name/email` alone may be prose.
        if presence := _PRESENCE.fullmatch(piece):
            optional = presence[1].lower() == "optional"
            piece, may_list = presence[3], bool(presence[2])
        one_of = _ONE_OF.fullmatch(piece)
        if default := _DEFAULT.fullmatch(piece):
            optional = True
            if (value := _value(default[1], schema)) is not None:
                schema["default"] = value
                continue
        elif (may_list or one_of) and _add_choices(one_of[1] if one_of else piece, schema):
            continue
        words += [piece] if piece else []
    return schema | ({"description": ", ".join(words)} if words else {}), optional


def _add_choices(text: str, schema: Schema) -> bool:
    if not _CHOICES.fullmatch(text) or (_DATE_FORMAT.fullmatch(text) and len(text) > 5):
        return False
    target = dict(schema.get("items") or {}) if schema.get("type") == "array" else schema
    choices = [_value(word.strip(), target) for word in re.split(r"[/|]", text)]
    if None in choices:
        return False
    target["enum"] = choices + [None] * ("null" in target.get("type", ()))
    if target is not schema:
        schema["items"] = target
    return True


def _value(text: str, schema: Schema) -> Any:
    """The value that `text` spells in the schema's type, or None if it is prose."""
    kinds = schema.get("type", "string")
    if "string" in kinds:
        quoted = re.fullmatch(r"""(["'`])(.*)\1""", text)
        return quoted[2] if quoted else None if " " in text else text
    try:
        value = jsontext.loads(text.lower())
    except ToolboothError:
        return None
    return value if any(kind in kinds for kind in _TYPES_OF.get(type(value), "").split()) else None
