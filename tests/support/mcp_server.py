"""An MCP server built on the SDK, run as `python mcp_server.py stdio`, or `modern|json|sessions PORT`."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

PIXEL = "iVBORw0KGgo="
READS = ["echo", "whoami", "picture", "structured", "fail", "nap", "freeze", "big", "crash_once", "routed"]
WRITES = ["note", "note_and_crash", "slow_note", "spawn"]


def listing(state):
    """Tests change what is listed through the file `tools.json`."""
    if (state / "tools.json").exists():
        return json.loads((state / "tools.json").read_text())
    anything = {"type": "object", "additionalProperties": True}
    routed = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
    tools = [
        {
            "name": name,
            "inputSchema": routed if name == "routed" else anything,
            "annotations": {"readOnlyHint": name in READS},
        }
        for name in READS + WRITES
    ]
    return {"": {"tools": tools}}


def text(value, **more):
    return {
        "content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}],
        **more,
    }


async def call(state, name, arguments, headers):
    import anyio

    with (state / "calls").open("a") as calls:
        print(name, file=calls)
    first_time = (state / "calls").read_text().split().count(name) == 1
    await anyio.sleep(arguments.get("seconds", 0))
    if name == "note_and_crash" or (name == "crash_once" and first_time):
        os._exit(3)
    if name == "freeze":
        time.sleep(60)
    if name == "spawn":
        return text(subprocess.Popen(["sleep", "60"]).pid)
    answers = {
        "whoami": text({"pid": os.getpid(), "environment": dict(os.environ), "headers": headers}),
        "picture": {"content": [{"type": "image", "data": PIXEL, "mimeType": "image/png"}]},
        "structured": {"content": [], "structuredContent": arguments},
        "fail": text(arguments.get("text", ""), isError=True),
        "big": text("x" * arguments.get("size", 0)),
    }
    return answers.get(name, text(arguments))


def refusing_discovery(app):
    """Makes a server of the handshake era, which keeps sessions."""

    async def older(scope, receive, send):
        if (b"mcp-method", b"server/discover") not in scope.get("headers", ()):
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 400})
        return await send({"type": "http.response.body"})

    return older


def main(mode, port=0):
    import anyio
    import mcp_types as types
    import uvicorn
    from mcp.server import Server
    from mcp.server.stdio import stdio_server

    state = Path(os.environ["STATE"])

    async def list_tools(context, params):
        return types.ListToolsResult.model_validate(listing(state)[(params and params.cursor) or ""])

    async def call_tool(context, params):
        headers = dict(context.request.headers) if context.request else {}
        return types.CallToolResult.model_validate(
            await call(state, params.name, params.arguments or {}, headers)
        )

    async def over_stdio():
        async with stdio_server() as streams:
            await server.run(*streams, server.create_initialization_options())

    server = Server("Sample", on_list_tools=list_tools, on_call_tool=call_tool)
    if mode == "stdio":
        print("A banner that is not JSON, with", os.environ.get("API_TOKEN"), flush=True)
        print("A log line, with", os.environ.get("API_TOKEN"), file=sys.stderr, flush=True)
        return anyio.run(over_stdio)
    app = server.streamable_http_app(json_response=mode == "json")
    return uvicorn.run(
        refusing_discovery(app) if mode == "sessions" else app, port=int(port), log_level="critical"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
