"""The API's OpenAPI description."""

import re
from dataclasses import replace
from functools import cache
from http import HTTPStatus
from typing import Any

from flask import Blueprint, Response
from pydantic import TypeAdapter

from .. import __version__
from ..front import json_response, public_url
from .operations import ADMIN, AGENT, ALIASES, OPERATIONS, Operation
from .shapes import Error, Object

blueprint = Blueprint("api_openapi", __name__)

_SCHEMES = {
    "agent": {"type": "http", "scheme": "bearer", "description": "An agent's key or OAuth token."},
    "staff": {"type": "http", "scheme": "bearer", "description": "From `toolbooth staff token`."},
}
_AGENT_HEADERS = ("X-On-Behalf-Of", "X-Account-ID", "traceparent")


@blueprint.get("/api/v1/openapi.json")
def show() -> Response:
    return json_response(_description() | {"servers": [{"url": public_url()}]})


@cache
def _description() -> Object:
    aliases = {
        alias: replace(
            OPERATIONS[usual], id=f"{OPERATIONS[usual].id}ForHosts", summary=f"The same as {usual}"
        )
        for alias, usual in ALIASES.items()
    }
    paths: dict[str, Object] = {}
    schemas: Object = {}
    for route, operation in (OPERATIONS | aliases).items():
        method, path = route.split()
        paths.setdefault(path, {})[method.lower()] = _operation(path, operation, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Toolbooth", "version": __version__},
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": _SCHEMES},
    }


def _operation(path: str, operation: Operation, schemas: Object) -> Object:
    who, text = operation.who, {"type": "string"}
    in_path = re.findall("{(.*?)}", path)
    staff = [role for role in who if role != AGENT]
    headers = [*operation.headers, *(_AGENT_HEADERS if AGENT in who else ())]
    answers = {"200" if operation.answer else "204": operation.answer, "default": Error, **operation.others}
    described = {
        "operationId": operation.id,
        "summary": operation.summary,
        "description": f"For {', '.join(dict.fromkeys([*who, ADMIN] if staff else who)) or 'anyone'}.",
        "security": [{scheme: []} for scheme, open in (("agent", AGENT in who), ("staff", staff)) if open],
        "parameters": [
            *({"name": name, "in": "path", "required": True, "schema": text} for name in in_path),
            *({"name": name, "in": "query", "schema": schema} for name, schema in operation.query.items()),
            *({"name": name, "in": "header", "schema": text} for name in headers),
        ],
        "responses": {
            status: {"description": HTTPStatus(int(status)).phrase if status.isdigit() else "An error"}
            | _content(shape, schemas)
            for status, shape in answers.items()
        },
    }
    return described | ({"requestBody": _content(operation.body, schemas)} if operation.body else {})


def _content(shape: Any, schemas: Object) -> Object:
    """The schemas that the shape refers to are added to `schemas`."""
    if shape is None:
        return {}
    if isinstance(shape, list):
        return {"content": {media_type: {} for media_type in shape}}
    found, named = TypeAdapter.json_schemas(
        [("shape", "validation", TypeAdapter(shape))], ref_template="#/components/schemas/{model}"
    )
    schemas.update(named.get("$defs", {}))
    return {"content": {"application/json": {"schema": found["shape", "validation"]}}}
