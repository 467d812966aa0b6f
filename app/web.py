"""The WSGI application: the API, the MCP endpoint and the console, in front of one gateway."""

import atexit
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import closing
from importlib.resources import files
from urllib.parse import unquote, urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask
from werkzeug.middleware.proxy_fix import ProxyFix

from . import api, console, mcp
from .api.calls import answer_call
from .errors import ToolboothError
from .front import Incoming
from .gateway.gateway import Gateway
from .identity.staff import setup_token
from .settings import Settings
from .store.store import Store

_CALL = re.compile(r"/mcp|/api/v1/tools/(?P<tool>[\w.-]+)", re.ASCII)


def create_app(gateway: Gateway | None = None) -> Flask:
    """Given a gateway, the caller starts and closes it. Without one, it is made from the environment."""
    if gateway is None:
        return _from_environment()
    settings, package = gateway.settings, files("toolbooth.templates")
    app = Flask(__name__, template_folder=str(package), static_folder=str(files("toolbooth.static")))
    app.extensions["toolbooth"] = gateway
    app.config["MAX_CONTENT_LENGTH"] = int(settings.max_request_size)
    app.url_map.strict_slashes = False
    console.register(app, gateway)
    api.register(app)
    mcp.register(app)
    _wrap(app, lambda inner: _with_shortcut(inner, app))
    if prefix := urlsplit(settings.public_url).path:
        _wrap(app, lambda inner: _under_prefix(inner, unquote(prefix, "latin-1")))
    if hops := settings.proxies:
        _wrap(app, lambda inner: ProxyFix(inner, x_for=hops, x_proto=1, x_host=0))
    return app


def setup_notice(store: Store, url: str) -> str | None:
    token = setup_token(store)
    return token and f"Create the first admin at {url}/setup/{token}"


def _from_environment() -> Flask:
    """Threads and connections do not survive a fork, so a process opens its gateway when it first serves."""
    settings = Settings.from_environment()
    with closing(Gateway(settings)) as trial:  # Bad settings stop the server now, not at its first request.
        if notice := setup_notice(trial.store, settings.public_url):
            print(notice, file=sys.stderr, flush=True)
        app = create_app(trial)
    inner, opening, owner = app.wsgi_app, threading.Lock(), 0

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        nonlocal owner
        if owner != os.getpid():
            with opening:
                if owner != os.getpid():
                    gateway = app.extensions["toolbooth"] = Gateway(settings)
                    gateway.start()
                    atexit.register(gateway.close)
                    owner = os.getpid()
        return inner(environ, start_response)

    _wrap(app, lambda _: application)
    return app


def _wrap(app: Flask, middleware: Callable[[WSGIApplication], WSGIApplication]) -> None:
    app.wsgi_app = middleware(app.wsgi_app)  # type: ignore[method-assign, assignment]


def _with_shortcut(inner: WSGIApplication, app: Flask) -> WSGIApplication:
    """Calls go straight to their views, since Flask's routing and context would add a sixth to their cost."""

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        found = environ["REQUEST_METHOD"] == "POST" and _CALL.fullmatch(environ.get("PATH_INFO", ""))
        if not found:
            return inner(environ, start_response)
        request = Incoming(app.extensions["toolbooth"], environ)
        try:
            response = answer_call(request, found["tool"]) if found["tool"] else mcp.endpoint(request)
        except Exception as error:
            with app.request_context(environ):
                handle = (
                    app.handle_user_exception if isinstance(error, ToolboothError) else app.handle_exception
                )
                response = app.make_response(handle(error))
        return response(environ, start_response)

    return application


def _under_prefix(inner: WSGIApplication, prefix: str) -> WSGIApplication:
    """Serve at `prefix`, whether the proxy passes it on or strips it."""

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")
        if f"{path}/".startswith(f"{prefix}/"):
            path = path.removeprefix(prefix)
        environ["SCRIPT_NAME"], environ["PATH_INFO"] = prefix, path or "/"
        return inner(environ, start_response)

    return application
