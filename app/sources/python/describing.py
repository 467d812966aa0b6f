"""From a declared tool's attributes, docstrings and signature to its definition."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...errors import ToolboothError
from ...toolkit import DOWNSTREAM
from ...tools.build import define
from ...tools.definition import Definition, Rights, Schema
from ...tools.keys import rename_keys
from ...tools.methods import parse_method
from ...tools.verbs import caution_for, method_of
from ..named import reader_of, require_plain_name
from .finding import Declared
from .signature import summary_of


def definition_of(declared: Declared, source: str, others: Mapping[str, Declared]) -> Definition:
    if not (declared.member or callable(declared.attribute("call"))):
        raise ToolboothError("It has no `call` method.")
    require_plain_name(declared.name)
    name = f"{source}.{declared.name.removeprefix(f'{source}.')}"
    method = parse_method(given) if (given := _of_tool(declared, "method")) else method_of(name)
    caution = caution_for(method, name)
    if not caution and declared.member not in (None, "index", "get"):
        caution = "Of an endpoint's methods, only index and get start enabled."
    schema, renamed = rename_keys(_schema(declared))
    rights, permission = _rights(declared)
    categories = declared.attribute("categories") or ()

    def schema_of(origin: str) -> Schema | None:
        with suppress(Exception):  # A broken tool is reported under its own name.
            return rename_keys(_schema(others[origin]))[0]
        return None

    return define(
        name=name,
        origin=declared.name,
        method=method,
        description=_of_tool(declared, "description")
        or next(filter(None, map(summary_of, _docstrings(declared))), ""),
        schema=schema,
        binding={"renamed": renamed, "reader": reader_of(declared.name, schema, schema_of)},
        caution=caution,
        rights=rights,
        permission=permission,
        scope=_scope(declared),
        superuser_only=bool(declared.attribute("superuser_only")),
        system=bool(_of_tool(declared, "system")) and method.is_read,
        categories=[categories] if isinstance(categories, str) else map(str, categories),
    )


def _of_tool(declared: Declared, attribute: str) -> Any:
    """An endpoint has no such setting, and may have a method of that name."""
    return None if declared.member else declared.attribute(attribute)


def _docstrings(declared: Declared) -> list[str]:
    own = inspect.getdoc(declared.function(declared.owner)) or ""
    return [own] if declared.member else [inspect.cleandoc(declared.kind.__doc__ or ""), own]


def _schema(declared: Declared) -> Schema:
    signature = declared.signature  # Made in either case, so that a fault in it shows now.
    if (given := _of_tool(declared, "input_schema")) is None:
        return signature.schema(*_docstrings(declared))
    if "properties" in given and (lacking := sorted(signature.required - given["properties"].keys())):
        raise ToolboothError(f"`call` takes arguments by name, and `input_schema` has no {lacking[0]}.")
    return dict(given)


def _rights(declared: Declared) -> tuple[Rights, str | None]:
    permission = declared.attribute("permission", Rights.UNDECLARED)
    if permission is Rights.UNDECLARED:
        return Rights.UNDECLARED, None
    if permission is None:
        return Rights.NONE, None
    if permission == DOWNSTREAM:
        return Rights.DOWNSTREAM, None
    if not isinstance(permission, str) or not permission.strip():
        raise ToolboothError("`permission` must be the name of one, DOWNSTREAM or None.")
    return Rights.EXPLICIT, permission.strip()


def _scope(declared: Declared) -> str | None:
    scope = declared.attribute("scope")
    if not isinstance(scope, str | None):
        raise ToolboothError("`scope` must be the name of one scope.")
    return scope or None
