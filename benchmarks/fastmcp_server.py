"""FastMCP at its fastest. This runs in FastMCP's own environment.

openapi PORT FILE URL | proxy PORT URL | import FILE
"""

import json
import sys
from pathlib import Path

import httpx2
import uvloop
from fastmcp import Client, FastMCP
from fastmcp.server import create_proxy


async def serve(server: FastMCP, port: str) -> None:
    await server.run_http_async(
        host="127.0.0.1",
        port=int(port),
        stateless_http=True,
        json_response=True,
        show_banner=False,
        log_level="error",
        uvicorn_config={"http": "httptools", "access_log": False},
    )


async def openapi(port: str, file: str, url: str) -> None:
    limits = httpx2.Limits(max_connections=None)
    async with httpx2.AsyncClient(base_url=url, limits=limits, timeout=30) as client:
        description = json.loads(Path(file).read_bytes())
        await serve(FastMCP.from_openapi(description, client, validate_output=False), port)


async def proxy(port: str, url: str) -> None:
    """Given a connected client, the proxy keeps one session. Given a URL, it opens one for each call."""
    async with Client(url) as client:
        await serve(create_proxy(client), port)


async def print_catalog_size(file: str) -> None:
    client = httpx2.AsyncClient(base_url="http://127.0.0.1")
    tools = await FastMCP.from_openapi(json.loads(Path(file).read_bytes()), client).list_tools()
    print(sum(len(tool.to_mcp_tool().model_dump_json(by_alias=True, exclude_none=True)) for tool in tools))


if __name__ == "__main__":
    job = {"openapi": openapi, "proxy": proxy, "import": print_catalog_size}[sys.argv[1]]
    uvloop.run(job(*sys.argv[2:]))
