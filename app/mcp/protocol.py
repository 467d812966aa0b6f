"""JSON-RPC as MCP uses it, and telling the stateless revision from those with a handshake."""

import base64
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..front import Incoming

STATELESS = "2026-07-28"
HANDSHAKES = ("2025-11-25", "2025-06-18", "2025-03-26")
VERSIONS = (STATELESS, *HANDSHAKES)
MAX_BATCH = 10  # All their answers are held at once, and each may be as large as an upstream's.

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
    version: str
    request: Incoming

    @property
    def stateless(self) -> bool:
        return self.version == STATELESS

    @property
    def can_show_forms(self) -> bool:
        elicitation = self.meta[_CAPABILITIES].get("elicitation") if self.stateless else None
        return isinstance(elicitation, dict) and ("form" in elicitation or not elicitation)


def is_batch(body: Any, environ: dict[str, Any]) -> bool:
    """Only the oldest revision has batches."""
    if not isinstance(body, list) or environ.get("HTTP_MCP_PROTOCOL_VERSION") not in (None, HANDSHAKES[-1]):
        return False
    if not 0 < len(body) <= MAX_BATCH:
        raise RpcError(INVALID_REQUEST, f"A batch must hold 1 to {MAX_BATCH} messages.", 400)
    return True


def read_message(body: Any, request: Incoming) -> Message | None:
    """None for a notification, which needs no answer."""
    if not isinstance(body, dict) or body.get("jsonrpc") != "2.0" or not isinstance(body.get("method"), str):
        raise RpcError(INVALID_REQUEST, "The body must be one JSON-RPC 2.0 request, and no batch.", 400)
    if "id" not in body:
        return None
    if type(body["id"]) not in (str, int):
        raise RpcError(INVALID_REQUEST, "The id must be a string or an integer.", 400)
    params = {} if body.get("params") is None else body["params"]
    meta = params.get("_meta") or {} if isinstance(params, dict) else None
    if not isinstance(meta, dict):
        raise RpcError(INVALID_PARAMS, "params and its _meta must be objects.", 400)
    version = _version(body["method"], meta, request.environ)
    message = Message(body["id"], body["method"], params, meta, version, request)
    if message.stateless:
        _check_headers(message, request.environ)
    return message


def _version(method: str, meta: dict[str, Any], environ: dict[str, Any]) -> str:
    header: str | None = environ.get("HTTP_MCP_PROTOCOL_VERSION")
    # The oldest revision has no header, and the version of an `initialize` is only the client's offer.
    if _VERSION not in meta and (header is None or method == "initialize"):
        return HANDSHAKES[-1]
    if header is None or meta.get(_VERSION, header) != header:
        raise RpcError(HEADER_MISMATCH, "The MCP-Protocol-Version header must match _meta.", 400)
    if header not in VERSIONS:
        versions = {"supported": VERSIONS, "requested": header}
        raise RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", 400, versions)
    if header == STATELESS and not (_VERSION in meta and isinstance(meta.get(_CAPABILITIES), dict)):
        raise RpcError(INVALID_PARAMS, f"_meta must hold {_VERSION} and {_CAPABILITIES}.", 400)
    return header


def _check_headers(message: Message, environ: dict[str, Any]) -> None:
    if environ.get("HTTP_MCP_METHOD", "").strip() != message.method:
        raise RpcError(HEADER_MISMATCH, "The Mcp-Method header must match the method in the body.", 400)
    name = message.params.get("name")
    if message.method == "tools/call" and _decoded(environ.get("HTTP_MCP_NAME")) != name:
        raise RpcError(HEADER_MISMATCH, "The Mcp-Name header must match the name in the body.", 400)


def _decoded(header: str | None) -> str | None:
    header = header and header.strip()
    if header and header.startswith("=?base64?") and header.endswith("?="):
        with suppress(ValueError):
            return base64.b64decode(header[9:-2], validate=True).decode()
        return None
    return header
