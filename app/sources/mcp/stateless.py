"""A call to a server that speaks the stateless revision over HTTP.

That is one POST with nothing to hold, and costs far less on the calling thread than on the SDK's loop.
"""

import re
from typing import Any
from urllib.parse import urlsplit

from mcp.shared.exceptions import MCPError

from ... import jsontext
from ...errors import ToolboothError, UncertainError
from .. import http
from ..base import Context
from .connection import addressed, refusal
from .link import Request

_HEADERS = {"content-type": "application/json", "accept": "application/json, text/event-stream"}


def post(
    upstream: http.Upstream, url: str, version: str, request: Request, context: Context
) -> dict[str, Any]:
    params, routing = addressed(request, version)
    body = jsontext.dumps({"jsonrpc": "2.0", "id": 1, "method": request.method, "params": params})
    headers = _HEADERS | {name.lower(): value for name, value in routing.items()}
    path = "/" if urlsplit(url).path.endswith("/") else ""
    answer = upstream.send(http.Request("POST", path, "", headers, body, request.repeatable), context)
    match _last_event(answer.value) if answer.kind == "text" else answer.value:
        case {"id": 1, "result": dict(result)}:
            return result
        case {"error": {"code": int(code), "message": str(message)}}:
            raise refusal(MCPError(code, message), answer.status)
    raise UncertainError("The MCP server's answer is not a result.", "upstream_error")


def _last_event(stream: str) -> Any:
    """The answer ends a stream of events. Those before it are notifications."""
    for event in reversed(re.split(r"\n\n+", re.sub(r"\r\n?", "\n", stream))):
        if data := "\n".join(re.findall(r"^data:(.*)", event, re.MULTILINE)).strip():
            try:
                return jsontext.loads(data, exact=True)
            except ToolboothError:
                return None
    return None
