"""A tool's parameters as its page and its forms show them."""

from dataclasses import dataclass
from typing import Any

from ...gateway.confirmations.preview import text_of
from ...policy.tool import Tool
from ...tools.definition import Schema
from ...tools.paging import describe_page
from ...tools.schemas import Defs, facets, merged, possible_types, types_of

_BOUNDS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "above {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "below {}",
    "multipleOf": "a multiple of {}",
    "minLength": "length from {}",
    "maxLength": "length up to {}",
    "minItems": "items from {}",
    "maxItems": "items up to {}",
    "format": "{}",
    "pattern": "matches {}",
    "default": "default {}",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    required: bool
    schema: Schema  # With what it refers to merged in.
    defs: Defs

    @property
    def description(self) -> str:
        return str(self._said("description") or "")

    @property
    def types(self) -> set[str]:
        """Empty if any value will do."""
        return set(types_of(self.schema)) or possible_types(self.schema, self.defs)

    @property
    def kind(self) -> str:
        items = " or ".join(sorted(possible_types(self._said("items"), self.defs)))
        words = (f"array of {items}" if each == "array" and items else each for each in self.types)
        return " or ".join(sorted(words, key=lambda word: (word == "null", word))) or "any"

    @property
    def choices(self) -> list[Any]:
        """Empty unless nothing else will do."""
        options = self.schema.get("anyOf") or self.schema.get("oneOf") or ()
        sides = [merged(each, self.defs, set()) for each in options]
        listed = [[None] if types_of(side) == ["null"] else _listed(side) for side in sides]
        return _listed(self.schema) or ([value for each in listed for value in each] if all(listed) else [])

    @property
    def bounds(self) -> list[str]:
        given = {key: value for key in _BOUNDS if (value := self.schema.get(key)) is not None}
        return [_BOUNDS[key].format(text_of(value)) for key, value in given.items()]

    @property
    def fields(self) -> list["Parameter"]:
        """Those of an object, or of an array's objects."""
        return parameters_in(self._said("items") or self.schema, self.defs)

    def _said(self, keyword: str) -> Any:
        return next((side[keyword] for side in facets(self.schema, self.defs) if keyword in side), None)


def _listed(schema: Schema) -> list[Any]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", ()))


def parameters_in(schema: Any, defs: Defs) -> list[Parameter]:
    """The required ones first."""
    required = merged(schema, defs, set()).get("required", ())
    declared: Schema = {}
    for side in facets(schema, defs):
        declared |= {name: each for name, each in side.get("properties", {}).items() if name not in declared}
    found = [
        Parameter(name, name in required, merged(each, defs, set()), defs) for name, each in declared.items()
    ]
    return sorted(found, key=lambda each: not each.required)


def parameters_of(tool: Tool) -> list[Parameter]:
    """From the full schema, since the one that models see may be folded."""
    schema = tool.definition.schema
    if tool.method.is_read:
        schema = describe_page(schema, tool.definition, tool.settings.page_limit)
    return parameters_in(schema, schema.get("$defs", {}))
