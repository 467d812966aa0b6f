"""Serving the application on Granian."""

import logging
import multiprocessing
import os
import resource
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import partial
from multiprocessing.util import Finalize
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels
from granian.server.mp import MPServer
from sqlalchemy import select

from . import process_log
from .errors import ToolboothError
from .gateway.gateway import Gateway
from .settings import Settings
from .store.models.policy import Revision
from .store.store import Store
from .web import announce_setup, create_app

logger = logging.getLogger(__name__)
_THREADS = 1024  # Started as needed. Fifteen sources can hang with 64 calls each, and leave some over.
_ONE_PACKET = 1000


def run(settings: Settings, host: str, port: int, workers: int = 1) -> None:
    address = free_address(host, port)
    url = settings.public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}"
    with closing(Gateway(settings)) as gateway:  # Bad settings stop the server here, with a clear error.
        announce_setup(gateway.store, url)
    print(f"Toolbooth is starting at {url}", file=sys.stderr, flush=True)
    with suppress(ValueError, OSError):  # A call takes two sockets, and the usual allowance is 1,024.
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    server = _Server(
        "toolbooth",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=workers,
        blocking_threads=_THREADS,
        backpressure=4 * _THREADS,
        respawn_failed_workers=True,
        log_level=LogLevels.error,
        log_dictconfig=process_log.CONFIG,
    )
    server.settings = settings
    server.serve(target_loader=partial(_Worker, settings), wrap_loader=False)


class _Server(MPServer):
    settings: Settings

    def shutdown(self, exit_code: int = 0) -> None:
        self.workers_kill_timeout = _grace(self.settings)  # Only now, since the policy changes.
        super().shutdown(exit_code)  # type: ignore[no-untyped-call]


class _Worker:
    """The application in one process, from its start to its orderly end."""

    def __init__(self, settings: Settings) -> None:
        try:
            self._gateway = Gateway(settings)
        except ToolboothError as error:
            logger.error("The worker cannot start. %s %s", error.message, error.private)
            sys.exit(1)
        self._app = create_app(self._gateway)
        self._busy: set[int] = set()
        self._gateway.start()
        # Workers leave without running atexit. The priority puts this before the end of the sources' loops.
        Finalize(None, self._finish, exitpriority=1)
        threading.Thread(target=self._follow_main_process, daemon=True).start()
        logger.info("The worker is ready.")

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if int(environ.get("CONTENT_LENGTH") or 0) > _ONE_PACKET or "HTTP_TRANSFER_ENCODING" in environ:
            start_response = partial(_closing_on_error, start_response)
        self._busy.add(thread := threading.get_ident())
        try:
            return self._app(environ, start_response)
        finally:
            self._busy.discard(thread)

    def _finish(self) -> None:
        """Granian waits for open connections only, and a write goes on though its agent has hung up."""
        while self._busy:
            time.sleep(0.05)
        self._gateway.close()

    def _follow_main_process(self) -> None:
        if main := multiprocessing.parent_process():
            main.join()
            logger.error("The main process has gone, so this worker stops.")
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(_grace(self._gateway.settings))
            os._exit(1)


def _closing_on_error(start: StartResponse, status: str, headers: list[tuple[str, str]], *more: Any) -> Any:
    """Granian drops a connection whose body went unread. A client that is not told loses its next request."""
    return start(status, [*headers, ("Connection", "close")] if status >= "400" else headers, *more)


def _grace(settings: Settings) -> int:
    """Seconds in which a confirmed write can read its record again, be sent, and be recorded."""
    timeouts = [settings.upstream_timeout.total_seconds()]
    with suppress(ToolboothError), closing(Store(settings)) as store, store.read() as session:
        document = session.scalar(select(Revision.document).order_by(Revision.id.desc()).limit(1)) or {}
        timeouts += [source.get("timeout") or 0 for source in document.get("sources", {}).values()]
    return 2 * int(max(timeouts)) + 10


def free_address(host: str, port: int) -> str:
    """Granian would share a port with another Granian, and so split requests between installations."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address[:2], family=family).close()
    except OSError as error:
        raise ToolboothError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None
    return str(address[0])
