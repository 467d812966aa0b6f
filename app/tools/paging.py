"""The page size of a read: which argument sets it, what it defaults to and how large it may be."""

import math
import re
from dataclasses import dataclass
from typing import Any

from .definition import Arguments, Definition, Schema
from .schemas import exact, facets, is_number, possible_types, with_note

_SIZES = (
    *("perpage", "pagesize", "pagelimit", "pagelen", "maxpagesize", "resultsperpage", "itemsperpage"),
    *("limit", "maxresults", "maxitems", "maxrecords", "maxcount", "numresults"),
)
# These may as well be the size of an image or a filter, so they count only beside a position.
_VAGUE_SIZES = ("size", "count", "max", "top", "take", "rows")
_POSITIONS = {"page", "pagenumber", "offset", "cursor", "skip", "start", "startindex", "first", "from"}


def plain_name(name: str) -> str:
    return name.replace("_", "").lower()


def find_page_size(schema: Schema) -> str | None:
    properties: Schema = schema.get("properties", {})
    names = {plain_name(name): name for name in sorted(properties)}
    for size in _SIZES if _POSITIONS.isdisjoint(names) else _SIZES + _VAGUE_SIZES:
        if size in names and _paging(schema, names[size], 1):
            return names[size]
    return None


@dataclass(frozen=True)
class _Paging:
    types: set[str]
    default: int
    largest: int

    def spell(self, size: int) -> int | str:
        return str(size) if self.types == {"string"} else size


def _whole(value: Any) -> int | None:
    if isinstance(value, str):
        return int(value) if re.fullmatch(r"-?[0-9]{1,100}", value) else None
    return int(value) if is_number(value) else None


def _paging(schema: Schema, name: str, limit: int) -> _Paging | None:
    """None if the argument cannot be a number of results."""
    argument, defs = schema["properties"][name], schema.get("$defs", {})
    types = (possible_types(argument, defs) or {"integer", "string"}) & {"integer", "number", "string"}
    said = {key: value for part in reversed(list(facets(argument, defs))) for key, value in part.items()}
    low = max(1, math.ceil(said.get("minimum", 1)), math.floor(said.get("exclusiveMinimum", 0)) + 1)
    below = math.ceil(said.get("exclusiveMaximum", limit + 1))
    high = min(limit, math.floor(said.get("maximum", limit)), below - 1)
    step = max(1, int(said.get("multipleOf", 1)))
    largest = max(high // step, -(-low // step)) * step
    if choices := said.get("enum") or ([said["const"]] if "const" in said else None):
        sizes = sorted(size for size in map(_whole, choices) if size and size > 0)
        if not sizes:
            return None
        largest = max((size for size in sizes if size <= largest), default=sizes[0])
    own = _whole(said.get("default")) or 0
    return _Paging(types, own if low <= own < largest else largest, largest) if types else None


def limit_page(definition: Definition, arguments: Arguments, limit: int) -> Arguments:
    """A read's arguments with the page size filled in or cut down. A wrong type is left for validation."""
    name = definition.page_size
    if name is None or not (paging := _paging(definition.schema, name, limit)):
        return arguments
    given = arguments.get(name)
    size: Any
    if given is None:
        size = 0
    elif isinstance(given, str) and "string" in paging.types:
        size = _whole(given) or 0  # "all" would pass validation, and then the limit.
    elif is_number(given) and paging.types != {"string"} and exact(given).is_finite():
        size = exact(given)
        if "number" not in paging.types and size != size.to_integral_value():
            return arguments
    else:
        return arguments
    if 0 < size <= paging.largest:
        return arguments
    return {**arguments, name: paging.spell(paging.largest if size > 0 else paging.default)}


def describe_page(published: Schema, definition: Definition, limit: int) -> Schema:
    """A read's published schema, with the default and the maximum that `limit_page` applies."""
    name = definition.page_size
    paging = name in published.get("properties", ()) and _paging(definition.schema, str(name), limit)
    if not paging:
        return published
    before = published["properties"][name]
    after: Schema = {"type": "string" if paging.types == {"string"} else "integer"}
    after |= {key: before[key] for key in ("description", "minimum", "multipleOf") if key in before}
    after["default"] = paging.spell(paging.default)
    if choices := [choice for part in facets(before, {}) for choice in part.get("enum", ())]:
        after["enum"] = [choice for choice in choices if 0 < (_whole(choice) or 0) <= paging.largest]
    elif after["type"] == "integer":
        after["maximum"] = paging.largest
    else:
        after = with_note(after, f"At most {paging.largest}.")
    described = {**published, "properties": {**published["properties"], name: after}}
    required = [each for each in described.pop("required", ()) if each != name]
    return {**described, "required": required} if required else described
