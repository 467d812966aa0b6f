"""What strict MCP clients and model APIs refuse in a tool, checked without any of our own code."""

import json
import re

_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_UNPORTABLE = {"$ref", "$defs", "definitions", "$schema", "$id", "oneOf", "allOf", "not", "if", "nullable"}


def portability_faults(tool):
    """For a tool in any catalog format, our own included."""
    tool = tool.get("function", tool)
    name = tool.get("wire_name", tool.get("name"))
    places = ("inputSchema", "input_schema", "parameters", "parametersJsonSchema")
    schema = next((tool[place] for place in places if place in tool), None)
    faults = []
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,45}", name):
        faults.append("odd name")
    if not isinstance(tool.get("description"), str):
        faults.append("description is not text")
    if len(json.dumps(tool, separators=(",", ":"), ensure_ascii=False).encode()) > 16_000:
        faults.append("over 16 KB")
    if not isinstance(schema, dict) or schema.get("type") != "object" or "properties" not in schema:
        faults.append("the root is not an object with properties")
    else:
        faults += [f"{key} at the root" for key in ("anyOf", "enum") if key in schema]
        odd = [key for key in schema["properties"] if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", key)]
        faults += [f"odd key {key!r}" for key in odd]
        faults += _walk(schema, "#")
    return [f"{name}: {fault}" for fault in faults]


def _walk(node, where):
    if not isinstance(node, dict):
        return [f"{where} is not an object"]
    children = {f"properties/{key}": each for key, each in node.get("properties", {}).items()}
    children |= {f"anyOf/{index}": each for index, each in enumerate(node.get("anyOf", ()))}
    if "items" in node:
        children["items"] = node["items"]
    if not isinstance(node.get("additionalProperties", True), bool):
        children["additionalProperties"] = node["additionalProperties"]
    own = [f"{where} {fault}" for fault in _node_faults(node)]
    return own + [fault for step, child in children.items() for fault in _walk(child, f"{where}/{step}")]


def _node_faults(node):
    yield from (f"has {key}" for key in node if key in _UNPORTABLE or key.startswith("x-"))
    yield from (f"has a null {key}" for key, value in node.items() if value is None)
    yield from (f"has an empty {key}" for key in ("enum", "anyOf") if node.get(key) == [])
    if not node.keys() - {"description", "title", "default"}:
        yield "constrains nothing"
    if node.get("type", "object") not in _TYPES:
        yield "has no single known type"
    if node.get("type") == "array" and "items" not in node:
        yield "is an array without items"
    if not set(node.get("required", ())) <= set(node.get("properties", ())):
        yield "requires what it does not declare"
    try:
        re.compile(node.get("pattern") or "")
    except re.error:
        yield "has a pattern that common engines refuse"
