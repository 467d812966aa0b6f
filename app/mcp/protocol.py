"""JSON-RPC as MCP uses it, and telling the stateless revision from those with a handshake."""

import base64
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

STATELESS = "2026-07-28"
HANDSHAKES = ("2025-11-25", "2025-06-18", "2025-03-26")

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022

_VERSION = "io.modelcontextprotocol/protocolVersion"
_CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"


class RpcError(Exception):
    def __init__(
        self, code: int, message: str, status: int = 200, data: dict[str, Any] | None = None
    ) -> None:
        self.code, self.message, self.status, self.data = code, message, status, data


@dataclass(slots=True)
class Message:
    id: str | int
    method: str
    params: dict[str, Any]
    meta: dict[str, Any]
    stateless: bool

    @property
    def can_show_forms(self) -> bool:
        elicitation = self.meta[_CAPABILITIES].get("elicitation") if self.stateless else None
        return isinstance(elicitation, dict) and ("form" in elicitation or not elicitation)


def read_message(body: Any, environ: dict[str, Any]) -> Message | None:
    """None for a notification, which needs no answer."""
    if not isinstance(body, dict) or body.get("jsonrpc") != "2.0" or not isinstance(body.get("method"), str):
        raise RpcError(INVALID_REQUEST, "The body must be one JSON-RPC 2.0 request.", 400)
    if "id" not in body:
        return None
    if type(body["id"]) not in (str, int):
        raise RpcError(INVALID_REQUEST, "The id must be a string or an integer.", 400)
    params = {} if body.get("params") is None else body["params"]
    meta = params.get("_meta") or {} if isinstance(params, dict) else None
    if not isinstance(meta, dict):
        raise RpcError(INVALID_PARAMS, "params and its _meta must be objects.", 400)
    header = environ.get("HTTP_MCP_PROTOCOL_VERSION")
    # The version in an `initialize` is only the client's offer.
    stateless = _VERSION in meta or (header not in (None, *HANDSHAKES) and body["method"] != "initialize")
    message = Message(body["id"], body["method"], params, meta, stateless)
    if stateless:
        _check_stateless(message, header, environ)
    return message


def _check_stateless(message: Message, header: str | None, environ: dict[str, Any]) -> None:
    version = message.meta.get(_VERSION, header)
    if version != header:
        raise RpcError(
            HEADER_MISMATCH, "The MCP-Protocol-Version header must match the version in _meta.", 400
        )
    if version != STATELESS:
        versions = {"supported": [STATELESS, *HANDSHAKES], "requested": version}
        raise RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", 400, versions)
    if _VERSION not in message.meta or not isinstance(message.meta.get(_CAPABILITIES), dict):
        raise RpcError(INVALID_PARAMS, f"_meta must hold {_VERSION} and {_CAPABILITIES}.", 400)
    if environ.get("HTTP_MCP_METHOD", "").strip() != message.method:
        raise RpcError(HEADER_MISMATCH, "The Mcp-Method header must match the method in the body.", 400)
    if message.method == "tools/call" and _decoded(environ.get("HTTP_MCP_NAME")) != message.params.get(
        "name"
    ):
        raise RpcError(HEADER_MISMATCH, "The Mcp-Name header must match the name in the body.", 400)


def _decoded(header: str | None) -> str | None:
    header = header and header.strip()
    if header and header.startswith("=?base64?") and header.endswith("?="):
        with suppress(ValueError):
            return base64.b64decode(header[9:-2], validate=True).decode()
        return None
    return header
