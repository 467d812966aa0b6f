"""What the browser is told: the session cookie, the security headers and how long to keep static files."""

import zlib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path

from flask import Flask, Request, Response, current_app, request, send_file, url_for
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface

from ..front import current_gateway
from ..gateway.gateway import Gateway

BOOTSTRAP = Path(str(files("flask_bootstrap"))) / "static/bootstrap5"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_YEAR = 365 * 86400


def register(app: Flask, gateway: Gateway) -> None:
    app.secret_key = gateway.store.vault.derive("cookies")
    app.session_interface = _ConsoleCookie()
    app.config.update(SESSION_COOKIE_NAME="toolbooth", SESSION_COOKIE_SAMESITE="Lax")
    app.add_url_rule("/static/bootstrap.css", "bootstrap", _bootstrap)
    app.add_template_global(asset)
    app.get_send_file_max_age = _max_age  # type: ignore[method-assign]


def is_for_programs(path: str) -> bool:
    return path.startswith(("/api/", "/mcp/", "/.well-known/")) or path == "/mcp"


def is_https() -> bool:
    return request.is_secure or current_gateway().settings.public_url.startswith("https:")


def protect(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if is_https():
        response.headers["Strict-Transport-Security"] = f"max-age={_YEAR}"
    return response


class _ConsoleCookie(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        return None if is_for_programs(request.path) else super().open_session(app, request)

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"

    def get_cookie_secure(self, app: Flask) -> bool:
        return is_https()


def attachment(content: bytes | str | Iterable[bytes], mimetype: str, filename: str) -> Response:
    saved_as = {"Content-Disposition": f"attachment; filename={filename}"}
    return Response(content, mimetype=mimetype, headers=saved_as)


def asset(filename: str) -> str:
    """The URL of a static file. It changes with the content, so a browser may keep the file for good."""
    if filename == "bootstrap.css":
        return url_for("bootstrap", v=_checksum(BOOTSTRAP / "css/bootstrap.min.css"))
    return url_for("static", filename=filename, v=_checksum(Path(current_app.static_folder or "", filename)))


@cache
def _checksum(path: Path) -> str:
    return f"{zlib.crc32(path.read_bytes()):08x}"


def _max_age(filename: str | None) -> int | None:
    return _YEAR if "v" in request.args else None


def _bootstrap() -> Response:
    return send_file(BOOTSTRAP / "css/bootstrap.min.css")
