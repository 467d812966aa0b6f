"""A new key, ready to paste into each kind of client."""

import shlex
from typing import NamedTuple

from ...store.models.access import Key
from ..formats import as_json

_PYTHON = """\
import asyncio

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

URL = {url!r}
HEADERS = {headers!r}


async def main():
    async with httpx2.AsyncClient(headers=HEADERS, timeout=60) as http:
        async with Client(streamable_http_client(URL, http_client=http)) as client:
            for tool in (await client.list_tools()).tools:
                print(tool.name)


asyncio.run(main())"""


class Snippet(NamedTuple):
    client: str
    where: str
    text: str


def snippets(base_url: str, secret: str, key: Key) -> list[Snippet]:
    headers = {"Authorization": f"Bearer {secret}"}
    if key.delegates:
        headers["X-On-Behalf-Of"] = "USER"
    if len(key.accounts) > 1:
        headers["X-Account-ID"] = key.accounts[0]
    url = f"{base_url}/mcp"
    server = {"url": url, "headers": headers}
    flags = "".join(f" \\\n  --header {shlex.quote(f'{name}: {value}')}" for name, value in headers.items())
    return [
        Snippet(
            "curl", "Lists the agent's tools", f"curl {shlex.quote(f'{base_url}/api/v1/catalog')}{flags}"
        ),
        Snippet(
            "Claude Code",
            "In a terminal",
            f"claude mcp add --transport http toolbooth {shlex.quote(url)}{flags}",
        ),
        Snippet("Cursor", "In ~/.cursor/mcp.json", as_json({"mcpServers": {"toolbooth": server}})),
        Snippet(
            "VS Code",
            "In the mcp.json that “MCP: Open User Configuration” opens",
            as_json({"servers": {"toolbooth": {"type": "http", **server}}}),
        ),
        Snippet("Python", 'After pip install "mcp>=2"', _PYTHON.format(url=url, headers=headers)),
    ]
