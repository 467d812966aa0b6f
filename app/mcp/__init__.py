"""The MCP endpoint: one sessionless view that answers in plain JSON, for clients of both eras."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response

from ..errors import ToolboothError
from ..front import Incoming, incoming, json_response, traceparent
from ..gateway.admission import Visit, admit
from ..policy.fields import origin_of
from ..settings import Settings
from .methods import answer
from .protocol import INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR, Message, RpcError, is_batch, read_message

_ACCOUNT = "toolbooth/account-id"
_AS_IN_A_HEADER = re.compile("[ -~]{1,200}")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def register(app: Flask) -> None:
    app.add_url_rule("/mcp", "mcp", lambda: endpoint(incoming()), methods=["POST"])


def endpoint(request: Incoming) -> Response:
    body = None
    try:
        _check_origin(request.environ.get("HTTP_ORIGIN"), request.gateway.settings)
        visit = request.admit("mcp")
        body = request.json()
        reply: Any
        if is_batch(body, request.environ):
            reply = [each for one in body if (each := _reply_in_batch(one, request))]
        else:
            reply = _reply(visit, body, request)
        return json_response(reply) if reply else Response(status=202)
    except RpcError as error:
        return json_response(_failure(body, error), error.status)
    except ToolboothError as error:
        return json_response(_failure(body, error), error.status, request.error_headers(error))


def _reply(visit: Visit, body: Any, request: Incoming) -> dict[str, Any] | None:
    if (message := read_message(body, request)) is None:
        return None
    return {"jsonrpc": "2.0", "id": message.id, "result": answer(_with_meta(visit, message), message)}


def _reply_in_batch(body: Any, request: Incoming) -> dict[str, Any] | None:
    """Each is admitted as if it came alone, so it inherits no account and outlives no revocation."""
    try:
        return _reply(request.admit("mcp"), body, request)
    except (RpcError, ToolboothError) as error:
        return _failure(body, error)


def _check_origin(origin: str | None, settings: Settings) -> None:
    """The Host header is no guide: after DNS rebinding it names the same foreign site."""
    if origin is None:
        return
    ours = settings.public_url
    with suppress(ValueError):
        if origin_of(origin) == origin_of(ours) if ours else urlsplit(origin).hostname in _LOOPBACK:
            return
    raise ToolboothError("Requests from this web origin are not accepted.", "forbidden")


def _with_meta(visit: Visit, message: Message) -> Visit:
    claim = visit.claim
    claim.traceparent = traceparent(message.meta.get("traceparent")) or claim.traceparent
    if (given := message.meta.get(_ACCOUNT)) is None:
        return visit
    account = str(given).strip() if type(given) in (str, int) else ""
    if not _AS_IN_A_HEADER.fullmatch(account):
        raise RpcError(INVALID_PARAMS, f"{_ACCOUNT} must be 1 to 200 ASCII characters.")
    if claim.account not in (None, account):
        raise RpcError(INVALID_PARAMS, f"{_ACCOUNT} must agree with X-Account-ID.")
    claim.account = account
    return admit(visit.gateway, claim)


def _failure(body: Any, error: RpcError | ToolboothError) -> dict[str, Any]:
    if isinstance(error, ToolboothError):
        # The rest of JSON-RPC's codes are for applications, so these carry the HTTP status as theirs.
        code = {400: PARSE_ERROR, 403: INVALID_REQUEST}.get(error.status, error.status)
        error = RpcError(code, error.message, data={"code": error.code})
    given = body.get("id") if isinstance(body, dict) else None
    described = {"code": error.code, "message": error.message} | ({"data": error.data} if error.data else {})
    # Unlike plain JSON-RPC, MCP has no null id.
    return {"jsonrpc": "2.0", "error": described} | ({"id": given} if type(given) in (str, int) else {})
