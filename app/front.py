"""What the console, the JSON API and the MCP endpoint share."""

import pkgutil
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeVar, cast
from urllib.parse import quote
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Blueprint, Response, current_app, request
from werkzeug.wsgi import get_content_length, get_current_url

from . import jsontext
from .errors import ToolboothError
from .gateway.admission import Claim, Visit, admit
from .gateway.gateway import Gateway

T = TypeVar("T")

_IN_A_SCOPE = "!#$%&'()*+,/:;<=>?@[]^`{|}"
_TRACEPARENT = re.compile(r"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")


@dataclass(slots=True)
class Incoming:
    """A request from a program. It needs none of Flask's context, so that calls can do without."""

    gateway: Gateway
    environ: WSGIEnvironment

    @property
    def public_url(self) -> str:
        return self.gateway.settings.public_url or get_current_url(self.environ, root_only=True).rstrip("/")

    @property
    def token(self) -> str:
        scheme, _, token = self.environ.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
        return str(token.strip()) if scheme.lower() == "bearer" else ""

    def admit(self, via: str) -> Visit:
        user, account = self.environ.get("HTTP_X_ON_BEHALF_OF"), self.environ.get("HTTP_X_ACCOUNT_ID", "")
        parent = traceparent(self.environ.get("HTTP_TRACEPARENT"))
        return admit(
            self.gateway, Claim(via, self.token, user and user.strip(), account.strip() or None, parent)
        )

    def json(self) -> Any:
        """None if there is no body."""
        settings = self.gateway.settings
        if (data := self._read(settings.max_request_size)) is None:
            limit = settings.limit("max_request_size")
            raise ToolboothError(f"The request is over the limit of {limit}.", "too_large")
        if not data.strip():
            return None
        value, deepest = jsontext.loads(data.removeprefix(b"\xef\xbb\xbf")), settings.max_request_nesting
        if data.count(b"{") + data.count(b"[") > deepest and jsontext.nested_beyond(value, deepest):
            limit = settings.limit("max_request_nesting")
            raise ToolboothError(f"The request is nested beyond the limit of {limit}.", "too_large")
        return value

    def _read(self, limit: int) -> bytes | None:
        """None if it is over the limit. A body of undeclared length needs a server that ends the stream."""
        length = declared = get_content_length(self.environ)
        if length is None:
            length = limit + 1 if self.environ.get("wsgi.input_terminated") else 0
        elif length > limit:
            return None
        with suppress(Exception):  # Each server has errors of its own for a broken stream.
            data: bytes = self.environ["wsgi.input"].read(length)
            if len(data) > limit:
                return None
            # A body that never came must not pass for "no arguments". Granian ends broken chunks as it does
            # whole ones, so only the JSON in them can show that it is complete.
            chunked = "HTTP_TRANSFER_ENCODING" in self.environ
            if data.strip() if chunked else len(data) >= (declared or 0):
                return data
        raise ToolboothError("The request ended before its body did. For an empty body, send {}.")

    def error_headers(self, error: ToolboothError) -> dict[str, str]:
        if error.code == "unauthenticated" or "scope" in error.details:
            return {"WWW-Authenticate": self._challenge(error.details.get("scope"))}
        return {"Retry-After": str(error.details["retry_after"])} if "retry_after" in error.details else {}

    def _challenge(self, scope: str | None) -> str:
        """As RFC 6750 has it, so that a client knows to renew its token, or to ask for a wider one."""
        if not self.gateway.issuer:
            return 'Bearer realm="toolbooth"'
        challenge = f'Bearer resource_metadata="{self.public_url}/.well-known/oauth-protected-resource"'
        if scope:
            return f'{challenge}, error="insufficient_scope", scope="{quote(scope, _IN_A_SCOPE)}"'
        return f'{challenge}, error="invalid_token"' if self.token else challenge


def blueprints_in(package: str) -> list[Blueprint]:
    """Imports every module of the package, so that each adds its routes, and gives their `blueprint`s."""
    names = pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
    modules = [import_module(each.name) for each in names]
    return list(dict.fromkeys(module.blueprint for module in modules if hasattr(module, "blueprint")))


def current_gateway() -> Gateway:
    gateway: Gateway = current_app.extensions["toolbooth"]
    return gateway


def incoming() -> Incoming:
    return Incoming(current_gateway(), request.environ)


def public_url() -> str:
    return incoming().public_url


def asked(name: str) -> str:
    """A value of the query, or nothing."""
    return request.args.get(name, "").strip()


def with_cursor(rows: Sequence[T], limit: int, field: str) -> tuple[Sequence[T], Any]:
    """Of up to `limit + 1` rows: a page, and the `field` that the next one follows, if there is a next."""
    return rows[:limit], getattr(rows[limit - 1], field) if len(rows) > limit else None


def traceparent(value: object) -> str | None:
    return value if isinstance(value, str) and _TRACEPARENT.fullmatch(value) else None


class _WholeResponse(Response):
    """A server sends a plain list in one piece. The usual iterator is streamed, which costs more."""

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        start_response(self.status, self.headers.to_wsgi_list())
        return [] if environ["REQUEST_METHOD"] == "HEAD" else cast(list[bytes], self.response)


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return _WholeResponse(jsontext.dumps(value), status, headers, content_type="application/json")


def error_response(error: ToolboothError) -> Response:
    details = {key: value for key, value in error.details.items() if key != "rpc_code"}
    body = {"error": {"code": error.code, "message": error.message, **details}}
    return json_response(body, error.status, incoming().error_headers(error))
