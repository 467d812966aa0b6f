"""Argument names that every model API accepts."""

import re
from collections.abc import Iterable
from typing import Any

from .. import jsontext
from .definition import Schema
from .normal import normalize
from .schemas import DEFS
from .words import unaccented

_LENGTH = 64
_SAFE = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
_SIGNS = str.maketrans({"<": "_lt", ">": "_gt"})


def is_safe_key(name: str) -> bool:
    return _SAFE.fullmatch(name) is not None


def safe_key(name: str) -> str:
    """`user-id` is `user_id`, `$filter` is `filter`. Two names may give one key: see `safe_keys`."""
    if is_safe_key(name):
        return name
    key = "_".join(re.findall(r"[A-Za-z0-9]+", unaccented(name).translate(_SIGNS)))
    if not key or len(key) >= _LENGTH:
        key = f"{key[: _LENGTH - 8] or 'key'}_{jsontext.digest(name)[:6]}"
    return f"_{key}" if key[0].isdigit() else key


def safe_keys(names: Iterable[str]) -> dict[str, str]:
    """A distinct key for each name, whatever their order. A name that is safe already keeps itself."""
    keys: dict[str, str] = {}
    taken: set[str] = set()
    for name in sorted(set(names), key=lambda name: (not is_safe_key(name), name)):
        key = safe_key(name)
        keys[name] = f"{key[: _LENGTH - 7]}_{jsontext.digest(name)[:6]}" if key in taken else key
        taken.add(keys[name])
    return keys


def rename_keys(schema: Schema) -> tuple[Schema, dict[str, str]]:
    """The schema with safe argument names, and the real name of each argument that was renamed."""
    schema = normalize(schema)
    keys = safe_keys([*schema.get("properties", ()), *schema.get("required", ())])
    keys = {name: key for name, key in keys.items() if key != name}
    if not keys:
        return schema, {}
    defs = dict(schema.get("$defs", {}))
    renamed = _renamed(schema, keys, defs)
    return {**renamed, "$defs": defs} if defs else renamed, {key: name for name, key in keys.items()}


def _renamed(schema: Any, keys: dict[str, str], defs: dict[str, Any]) -> Any:
    """Renames in every part that speaks of the arguments as a whole, and nowhere deeper."""

    def rename(keyword: str, value: Any) -> Any:
        match keyword:
            case "required":
                return [keys.get(name, name) for name in value]
            case "properties":
                return {keys.get(name, name): each for name, each in value.items()}
            case "dependentRequired":
                return {keys.get(name, name): rename("required", each) for name, each in value.items()}
            case "dependentSchemas":
                return {keys.get(name, name): _renamed(each, keys, defs) for name, each in value.items()}
            case "allOf" | "anyOf" | "oneOf":
                return [_renamed(each, keys, defs) for each in value]
            case "not" | "if" | "then" | "else":
                return _renamed(value, keys, defs)
            case "$ref":
                # A copy, since nested values may use the original under their real names.
                name = value.removeprefix(DEFS)
                if (copy := f"{name}.renamed") not in defs:
                    defs[copy] = True
                    defs[copy] = _renamed(defs[name], keys, defs)
                return DEFS + copy
        return value

    return {key: rename(key, value) for key, value in schema.items()} if isinstance(schema, dict) else schema
