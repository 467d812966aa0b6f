"""The requests that agents make, and what makes their answers right."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count, cycle, repeat
from typing import Any

from msgspec import json
from requests import Session

from .load import STATELESS, Traffic
from .workload import EXPANSIONS, OPERATIONS, Json, record

_META = {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientCapabilities": {},
}


@dataclass(frozen=True)
class Agent:
    tools: Mapping[str, str]  # The resource that each `get` tool reads, by the server's name for the tool.
    token: str = ""
    users: Sequence[str] = field(default=(), repr=False)
    version: str = STATELESS
    mcp_path: str = "/mcp"


def client(token: str = "") -> Session:
    """For single requests. No proxy named in the environment gets them."""
    session = Session()
    session.trust_env = False
    if token:
        session.headers["Authorization"] = f"Bearer {token}"
    return session


def mcp_calls(agent: Agent) -> Traffic:
    def is_right(id: int, expected: Json, body: memoryview) -> bool:
        reply = json.decode(body)
        return bool(reply["id"] == id and _content(reply["result"]) == expected)

    for id, (tool, arguments, headers, expected) in enumerate(_calls(agent)):
        params = {"name": tool, "arguments": arguments}
        yield _mcp(agent, id, "tools/call", params, headers), partial(is_right, id, expected)


def json_calls(agent: Agent) -> Traffic:
    def is_right(expected: Json, body: memoryview) -> bool:
        result = json.decode(body)["result"]
        return bool(result == expected or _content(result) == expected)  # As an MCP upstream wraps it.

    for tool, arguments, headers, expected in _calls(agent):
        request = _http(agent, f"POST /api/v1/tools/{tool}", headers, {"arguments": arguments})
        yield request, partial(is_right, expected)


def _content(result: Json) -> Any:
    return json.decode(result["content"][0]["text"])


def mcp_catalogs(agent: Agent) -> Traffic:
    request = _mcp(agent, 1, "tools/list", {}, "")
    return repeat((request, _catalog_test(agent, lambda reply: reply["result"]["tools"], "name")))


def json_catalogs(agent: Agent) -> Traffic:
    request = _http(agent, "GET /api/v1/catalog", "", None)
    return repeat((request, _catalog_test(agent, lambda reply: reply["tools"], "wire_name")))


def _catalog_test(agent: Agent, tools_of: Callable[[Json], Any], key: str) -> Callable[[memoryview], bool]:
    """An answer with the very bytes of one that passed needs no parsing."""
    passed = b""

    def is_right(body: memoryview) -> bool:
        nonlocal passed
        if passed and len(body) == len(passed) and passed.startswith(body):
            return True
        passed = bytes(body)
        names = {tool[key] for tool in tools_of(json.decode(body)) if tool["inputSchema"]}
        return len(names) >= len(OPERATIONS) and names >= agent.tools.keys()

    return is_right


def _calls(agent: Agent) -> Iterator[tuple[str, Json, str, Json]]:
    chance = random.Random(1)
    for id, tool in zip(count(1), cycle(chance.sample(list(agent.tools), len(agent.tools)))):
        arguments: Json = {"id": id, "expand": chance.choice(EXPANSIONS)}
        headers = f"X-On-Behalf-Of: {chance.choice(agent.users)}\r\n" if agent.users else ""
        yield tool, arguments, headers, record(agent.tools[tool], **arguments)


def _mcp(agent: Agent, id: int, method: str, params: Json, headers: str) -> bytes:
    headers += f"MCP-Protocol-Version: {agent.version}\r\n"
    if agent.version == STATELESS:
        headers += f"Mcp-Method: {method}\r\n" + (f"Mcp-Name: {params['name']}\r\n" if params else "")
        params = params | {"_meta": _META}
    message = {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
    return _http(agent, f"POST {agent.mcp_path}", headers, message)


def _http(agent: Agent, line: str, headers: str, value: Json | None) -> bytes:
    body = b"" if value is None else json.encode(value)
    if agent.token:
        headers += f"Authorization: Bearer {agent.token}\r\n"
    return (
        f"{line} HTTP/1.1\r\nHost: 127.0.0.1\r\nAccept: application/json, text/event-stream\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n{headers}\r\n"
    ).encode() + body
