"""A server's list of tools, and the definitions made of it."""

from collections.abc import Callable
from time import monotonic
from typing import Any

from mcp.shared.inbound import find_invalid_x_mcp_header, x_mcp_header_map

from ... import jsontext
from ...errors import ToolboothError
from ...settings import Settings
from ...tools.build import define
from ...tools.definition import Definition
from ...tools.keys import rename_keys
from ...tools.methods import Method
from ...tools.verbs import method_of
from ...tools.words import snake
from ..base import require_few_enough
from ..named import PLAIN_NAME
from .link import Request


def list_all(
    ask: Callable[[Request], dict[str, Any]], settings: Settings, seconds: float
) -> tuple[list[Any], list[str]]:
    """The tools on every page, and any warning."""
    tools: list[Any] = []
    params: dict[str, Any] = {}
    cursors, size, deadline = set(), 0, monotonic() + seconds
    while monotonic() < deadline:
        page = ask(Request("tools/list", params))
        if not isinstance(page.get("tools"), list):
            raise ToolboothError("The MCP server's answer holds no list of tools.", "upstream_error")
        tools += page["tools"]
        size += len(jsontext.dumps(page))
        require_few_enough(len(tools), settings)
        if size > settings.max_description_size:
            limit = settings.limit("max_description_size")
            raise ToolboothError(f"The list of tools is longer than {limit}.", "too_large")
        if not (cursor := page.get("nextCursor")):
            return tools, []
        if str(cursor) in cursors:
            return tools, ["The server repeated a cursor, so its list of tools may be incomplete."]
        cursors.add(str(cursor))
        params = {"cursor": cursor}
    raise ToolboothError(f"The list of tools did not end within {seconds:g} s.", "upstream_timeout")


def definition_of(tool: Any, source: str, *, trust_hints: bool) -> Definition:
    if not isinstance(tool, dict) or not isinstance(origin := tool.get("name"), str) or not origin:
        raise ToolboothError("It has no name.")
    name = f"{source}.{origin if PLAIN_NAME.fullmatch(origin) else snake(origin) or 'tool'}"
    hints = given if isinstance(given := tool.get("annotations"), dict) else {}
    claim = _claim(hints)
    method, caution = Method.ACTION, None
    if trust_hints and claim == "read-only":
        by_name = method_of(name)
        method = by_name if by_name.is_read else Method.GET
        if by_name in (Method.UPDATE, Method.DELETE):
            caution = "The server says that it only reads, but its name says otherwise."
    elif claim == "read-only":
        caution = "The server says that it only reads, but its hints are not trusted."
    listed = tool.get("inputSchema") or {}
    schema, renamed = rename_keys(listed)
    mirrored = [] if find_invalid_x_mcp_header(listed) else sorted(x_mcp_header_map(listed).items())
    return define(
        name=name,
        origin=origin,
        method=method,
        description=str(tool.get("description") or tool.get("title") or ""),
        schema=schema,
        binding={"renamed": renamed, "mirrored": mirrored, "hints": hints},
        caution=caution,
        claim=claim,
    )


def _claim(hints: dict[str, Any]) -> str:
    # Some SDKs fill in destructiveHint beside readOnlyHint, where it means nothing.
    if hints.get("readOnlyHint") is True:
        return "read-only"
    return "destructive" if hints.get("destructiveHint") is True else ""
