"""The root of a schema, which stands for a call's arguments as a whole."""

from .definition import Schema
from .schemas import Defs, conditions, facets, target, united


def flatten(root: Schema, defs: Defs) -> Schema:
    """Name at the root every argument that a part of it declares, and refuse all others."""
    if "$ref" in root and isinstance(referred := target(root, defs), dict):
        rest = {key: value for key, value in root.items() if key != "$ref"}
        if rest.keys() & referred.keys() <= {"type", "title", "description"}:
            root = referred | rest
    parts = list(facets(root, defs))
    root = {**root, "type": "object"}
    if not any("properties" in part for part in parts):
        return root
    if root.get("additionalProperties") is not False:
        root["properties"] = _arguments(parts)
    if not any(map(_takes_more, parts[1:])) and root.get("unevaluatedProperties", False) is False:
        root.setdefault("additionalProperties", False)
    return root


def _takes_more(part: Schema) -> bool:
    return part.get("additionalProperties", False) is not False or "patternProperties" in part


def _arguments(parts: list[Schema]) -> Schema:
    own: Schema = parts[0].get("properties", {})
    others = (field for part in parts[1:] for field in part.get("properties", {}).items())
    found = own | united(field for field in others if field[0] not in own)
    mentioned = [name for part in parts for name in part.get("required", ())]
    mentioned += [name for part in conditions(parts) for name in part.get("properties", ())]
    rest = parts[0].get("additionalProperties", {})
    return found | {name: rest for name in mentioned if name not in found}
