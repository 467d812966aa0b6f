"""The tools that Toolbooth itself offers."""

from dataclasses import replace
from functools import cache

from ..tools.build import define
from ..tools.definition import Definition, Rights, Schema
from ..tools.methods import Method

SOURCE = "system"
SEARCH = "system.search_tools"
RUN = "system.run_confirmation"
CALL = "system.call_tool"  # Only for roles that list search in place of their tools.


def _tool(name: str, method: Method, description: str, properties: Schema) -> Definition:
    schema = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    definition = define(
        name=name,
        origin="built in",
        method=method,
        description=description,
        schema=schema | {"additionalProperties": False},
        caution="",
        rights=Rights.NONE,
        system=True,
    )
    return replace(definition, wire_name=name.replace(".", "_"))


@cache
def definitions() -> tuple[Definition, ...]:
    return (
        _tool(
            SEARCH,
            Method.SEARCH,
            "Search the tools that you may use. Gives the best matches with their input schemas.",
            {"query": {"type": "string", "maxLength": 1000, "description": "A few words on what you need."}},
        ),
        _tool(
            RUN,
            Method.ACTION,
            "Run a write that was held for confirmation, once it is approved. It never runs twice.",
            {"confirmation_id": {"type": "string", "description": "The id given when the write was held."}},
        ),
        _tool(
            CALL,
            Method.ACTION,
            "Call a tool that system_search_tools found.",
            {
                "name": {"type": "string", "description": "The tool's name."},
                "arguments": {"type": "object", "description": "Arguments that fit the tool's input schema."},
            },
        ),
    )
