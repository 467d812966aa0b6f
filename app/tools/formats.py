"""A tool in the shape that each model API takes."""

from typing import Any

from ..errors import ToolboothError
from .definition import Schema
from .methods import Method

FORMATS = ("mcp", "openai", "anthropic", "gemini")


def shape(format: str, *, wire_name: str, description: str, method: Method, schema: Schema) -> dict[str, Any]:
    # Some APIs refuse an empty description, and some MCP clients a null one.
    tool = {"name": wire_name, "description": description or wire_name.replace("_", " ")}
    match format:
        case "mcp":
            return {**tool, "inputSchema": schema, "annotations": _annotations(method)}
        case "openai":
            return {"type": "function", "function": {**tool, "parameters": schema}}
        case "anthropic":
            return {**tool, "input_schema": schema}
        case "gemini":
            # Its `parameters` field takes only a subset of OpenAPI 3.0, without free-form objects.
            return {**tool, "parametersJsonSchema": schema}
    raise ToolboothError(f"{format[:50]!r} is not a format. The formats are {', '.join(FORMATS)}.")


def _annotations(method: Method) -> dict[str, bool]:
    """No write is called idempotent: an update may be a PATCH that appends, and a repeat is held anew."""
    destructive = not method.is_read and method is not Method.CREATE
    return {"readOnlyHint": method.is_read, "destructiveHint": destructive, "idempotentHint": method.is_read}
