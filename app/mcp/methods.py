"""What a tools-only server answers."""

from bisect import bisect_right
from typing import Any

from .. import __version__, jsontext
from ..gateway.admission import Visit
from .calls import call
from .protocol import HANDSHAKES, INVALID_PARAMS, METHOD_NOT_FOUND, VERSIONS, Message, RpcError

PAGE = 2000  # Large, since many clients read only the first page.

_SERVER = {"name": "toolbooth", "title": "Toolbooth", "version": __version__}
_ABOUT = {
    "capabilities": {"tools": {}},
    "instructions": (
        "These are the tools that you are allowed to use. A write may be held until a person confirms it: "
        "its result then says that nothing ran, and how to go on."
    ),
}
# A change to policy holds from the very next request, so no client should keep what it was told.
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
_SERVER_INFO = {"io.modelcontextprotocol/serverInfo": _SERVER}


def answer(visit: Visit, message: Message) -> dict[str, Any]:
    method = (_STATELESS_METHODS if message.stateless else _HANDSHAKE_METHODS).get(message.method)
    if method is None:
        raise RpcError(METHOD_NOT_FOUND, "Method not found", 404 if message.stateless else 200)
    result = method(visit, message)
    if not message.stateless:
        return result
    return {"resultType": "complete", **result, "_meta": _SERVER_INFO | result.get("_meta", {})}


def _initialize(visit: Visit, message: Message) -> dict[str, Any]:
    offered = message.params.get("protocolVersion")
    return {
        "protocolVersion": offered if offered in HANDSHAKES else HANDSHAKES[0],
        "serverInfo": _SERVER,
        **_ABOUT,
    }


def _discover(visit: Visit, message: Message) -> dict[str, Any]:
    return {"supportedVersions": VERSIONS, **_ABOUT, **_UNCACHED}


def _ping(visit: Visit, message: Message) -> dict[str, Any]:
    return {}


def _list(visit: Visit, message: Message) -> dict[str, Any]:
    """The cursor names the last tool sent, so a change between two pages skips and repeats nothing."""
    selection, cursor, start = visit.usable().listed(), message.params.get("cursor"), 0
    if cursor is not None:
        if not isinstance(cursor, str) or not cursor.startswith("after:"):
            raise RpcError(INVALID_PARAMS, "The cursor is not one that this server gave.")
        start = bisect_right(selection.tools, cursor.removeprefix("after:"), key=lambda tool: tool.name)
    encoded = visit.gateway.catalogs.encoded(selection, "mcp", slice(start, start + PAGE))
    result: dict[str, Any] = {"tools": jsontext.Raw(encoded.tools)}
    if len(selection.tools) > start + PAGE:
        result["nextCursor"] = f"after:{selection.tools[start + PAGE - 1].name}"
    return result | _UNCACHED if message.stateless else result


_STATELESS_METHODS = {"server/discover": _discover, "tools/list": _list, "tools/call": call}
_HANDSHAKE_METHODS = {"initialize": _initialize, "ping": _ping, "tools/list": _list, "tools/call": call}
