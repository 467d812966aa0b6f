"""The one way from what a source says about a tool to its Definition."""

import zlib
from collections.abc import Iterable
from typing import Any

from .. import jsontext
from ..errors import ToolboothError
from .definition import Definition, Rights, Schema
from .methods import Method
from .normal import normalize
from .paging import find_page_size, plain_name
from .portable import MAX_SIZE, publish
from .schemas import facets, shorten
from .tags import strip_tags
from .verbs import caution_for

MAX_DESCRIPTION = 2000

_SHARED_TEXTS = {
    name: text
    for names, text in {
        "limit maxresults": "The most results to return.",
        "perpage pagesize": "How many results a page holds.",
        "page": "Which page of results to return.",
        "offset": "How many results to skip.",
        "cursor pagetoken": "Where to go on from, as the previous page gave it.",
        "sortfield sortby orderby": "The field to sort by.",
        "sortorder": "The direction to sort in, ascending or descending.",
        "sqlfilters": "A filter such as (t.ref:like:'SO-%') and (t.date_creation:>=:'2026-01-01').",
    }.items()
    for name in names.split()
}


def define(
    *,
    name: str,
    origin: str,
    method: Method,
    description: str,
    schema: Schema,
    binding: dict[str, Any] | None = None,
    resource: str | None = None,
    caution: str | None = None,
    rights: Rights = Rights.INFERRED,
    permission: str | None = None,
    scope: str | None = None,
    superuser_only: bool = False,
    system: bool = False,
    categories: Iterable[str] = (),
    claim: str = "",
) -> Definition:
    """Raises ToolboothError if the schema is unusable. Neither the schema nor the binding is changed."""
    said: dict[str, Any] = {
        "origin": origin,
        "method": method,
        "rights": rights,
        "permission": permission,
        "scope": scope,
        "superuser_only": superuser_only,
        "system": system,
        "categories": tuple(categories),
        "claim": claim,
    }
    schema = normalize(schema)
    text = shorten(strip_tags(description).strip(), MAX_DESCRIPTION)
    try:
        digest = jsontext.digest([said, description, schema, binding or {}, resource, caution])
        schema = _with_shared_texts(schema)
        packed = zlib.compress(jsontext.dumps([schema, binding or {}]), 1)
        published = publish(schema, MAX_SIZE - len(jsontext.dumps(text)))
    except (TypeError, ValueError, RecursionError) as error:
        raise ToolboothError(f"The tool cannot be written as JSON: {error}") from None
    parts = name.split(".")
    return Definition(
        name=name,
        resource=resource or (parts[1] if len(parts) > 2 else parts[0]),
        description=text,
        caution=caution_for(method, name) if caution is None else caution,
        page_size=find_page_size(schema),
        digest=digest,
        published=published,
        packed=packed,
        **said,
    )


def _with_shared_texts(schema: Schema) -> Schema:
    texts = {
        name: {**argument, "description": _SHARED_TEXTS[plain_name(name)]}
        for name, argument in schema.get("properties", {}).items()
        if plain_name(name) in _SHARED_TEXTS
        and isinstance(argument, dict)
        and not any(part.get("description") for part in facets(argument, schema.get("$defs", {})))
    }
    return {**schema, "properties": schema["properties"] | texts} if texts else schema
