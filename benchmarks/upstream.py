"""The system behind every server: the API at /api and /slow, and the same tools over MCP at /mcp.

It shares a core with the load generator, so it knows just enough HTTP for well-behaved clients.
"""

import asyncio
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from msgspec import Raw, json

from .load import STATELESS, content_length
from .processes import LOAD_CORE, Process, free_port, running
from .workload import OPERATIONS, SLOW_SECONDS, Json, record

_RECORD = re.compile(rb"[A-Z]+ /(?:api|slow)/(\w+)(?:/(\d+))?\S*?(?:expand=(\w+))? ")
_ABOUT: Json = {"capabilities": {"tools": {}}}
_CACHING = {"ttlMs": 300_000, "cacheScope": "public"}
_TOOLS = [
    {
        "name": operation.name,
        "description": operation.description,
        "inputSchema": operation.input_schema,
        "annotations": {"readOnlyHint": operation.method == "get"},
    }
    for operation in OPERATIONS
]
_RESULTS: dict[str, Json] = {
    "initialize": _ABOUT
    | {"protocolVersion": "2025-11-25", "serverInfo": {"name": "office", "version": "1"}},
    "server/discover": _ABOUT | _CACHING | {"supportedVersions": [STATELESS, "2025-11-25"]},
    "tools/list": _CACHING | {"tools": Raw(json.encode(_TOOLS))},
    "ping": {},
}


@contextmanager
def upstream() -> Iterator[Process]:
    port = free_port()
    with running([sys.executable, "-m", "benchmarks.upstream", str(port)], {}, port, LOAD_CORE) as process:
        yield process


def _response(status: bytes, value: object = None) -> bytes:
    body = b"" if value is None else json.encode(value)
    head = b"HTTP/1.1 %b\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return head % (status, len(body)) + body


def _answer(head: bytes, body: bytes) -> bytes:
    if found := _RECORD.match(head):
        resource, id, expand = found.groups(b"")
        return _response(b"200 OK", record(resource.decode(), int(id or 1), expand.decode()))
    if not head.startswith(b"POST /mcp"):
        return _response(b"405 Method Not Allowed")
    message = json.decode(body)
    if "id" not in message:
        return _response(b"202 Accepted")
    return _response(b"200 OK", {"jsonrpc": "2.0", "id": message["id"], **_outcome(message)})


def _outcome(message: Json) -> Json:
    if message["method"] == "tools/call":
        resource = message["params"]["name"].removesuffix("_get")
        text = json.encode(record(resource, **message["params"]["arguments"])).decode()
        return {"result": {"resultType": "complete", "content": [{"type": "text", "text": text}]}}
    if message["method"] in _RESULTS:
        return {"result": {"resultType": "complete", **_RESULTS[message["method"]]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


class _Connection(asyncio.Protocol):
    _received = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._write = cast(asyncio.Transport, transport).write

    def data_received(self, data: bytes) -> None:
        self._received += data
        head, ended, body = self._received.partition(b"\r\n\r\n")
        if not ended or len(body) < (content_length(head) or 0):
            return
        self._received = b""
        if head.startswith(b"GET /slow/"):
            asyncio.get_running_loop().call_later(SLOW_SECONDS, self._write, _answer(head, body))
        else:
            self._write(_answer(head, body))


async def _serve(port: int) -> None:
    server = await asyncio.get_running_loop().create_server(_Connection, "127.0.0.1", port, backlog=1024)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1])))
