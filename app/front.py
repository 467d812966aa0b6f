"""What the console, the JSON API and the MCP endpoint share."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from flask import Request, Response, current_app, request

from . import jsontext
from .errors import ToolboothError
from .gateway.admission import Claim
from .gateway.gateway import Gateway
from .settings import Settings

_IN_A_SCOPE = "!#$%&'()*+,/:;<=>?@[]^`{|}"
_TRACEPARENT = re.compile(r"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")


def current_gateway() -> Gateway:
    gateway: Gateway = current_app.extensions["toolbooth"]
    return gateway


def current_request() -> Request:
    """Without the proxy, each use of which costs a call a microsecond or two."""
    real: Request = request._get_current_object()  # type: ignore[attr-defined]
    return real


def public_url() -> str:
    return current_gateway().settings.public_url or request.url_root.rstrip("/")


def bearer_token(environ: dict[str, Any]) -> str:
    scheme, _, token = environ.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
    return str(token.strip()) if scheme.lower() == "bearer" else ""


def claim_of(environ: dict[str, Any], via: str) -> Claim:
    user, account = environ.get("HTTP_X_ON_BEHALF_OF"), environ.get("HTTP_X_ACCOUNT_ID")
    return Claim(
        via,
        bearer_token(environ),
        user=None if user is None else user.strip(),
        account=account.strip() or None if account else None,
        traceparent=traceparent(environ.get("HTTP_TRACEPARENT")),
    )


def traceparent(value: object) -> str | None:
    return value if isinstance(value, str) and _TRACEPARENT.fullmatch(value) else None


def json_body(incoming: Request, settings: Settings) -> Any:
    """None if there is no body."""
    limit = settings.max_request_size
    too_large = (incoming.content_length or 0) > limit
    incoming.max_content_length = limit + 1  # A body of undeclared length is cut there without a word.
    if too_large or len(data := incoming.get_data(cache=False)) > limit:
        raise ToolboothError(
            f"The request is over the limit of {settings.limit('max_request_size')}.", "too_large"
        )
    if not data.strip():
        return None
    value = jsontext.loads(data.removeprefix(b"\xef\xbb\xbf"))
    deepest = settings.max_request_nesting
    if data.count(b"{") + data.count(b"[") > deepest and jsontext.nested_beyond(value, deepest):
        raise ToolboothError(
            f"The request is nested beyond the limit of {settings.limit('max_request_nesting')}.", "too_large"
        )
    return value


def error_headers(error: ToolboothError) -> dict[str, str]:
    if error.code == "unauthenticated" or "scope" in error.details:
        return {"WWW-Authenticate": _challenge(error.details.get("scope"))}
    return {"Retry-After": str(error.details["retry_after"])} if "retry_after" in error.details else {}


def _challenge(scope: str | None) -> str:
    """As RFC 6750 has it, so that a client knows to renew its token, or to ask for a wider one."""
    if not current_gateway().issuer:
        return 'Bearer realm="toolbooth"'
    challenge = f'Bearer resource_metadata="{public_url()}/.well-known/oauth-protected-resource"'
    if scope:
        return f'{challenge}, error="insufficient_scope", scope="{quote(scope, _IN_A_SCOPE)}"'
    return f'{challenge}, error="invalid_token"' if bearer_token(request.environ) else challenge


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(jsontext.dumps(value), status, headers, content_type="application/json")


def error_response(error: ToolboothError) -> Response:
    details = {key: value for key, value in error.details.items() if key != "rpc_code"}
    body = {"error": {"code": error.code, "message": error.message, **details}}
    return json_response(body, error.status, error_headers(error))
