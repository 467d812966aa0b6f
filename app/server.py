"""Serving the application on Granian."""

import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from multiprocessing.util import Finalize
from wsgiref.types import StartResponse, WSGIEnvironment

from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from . import process_log
from .errors import ToolboothError
from .gateway.gateway import Gateway
from .settings import Settings
from .web import announce_setup, create_app

logger = logging.getLogger(__name__)
_FEWEST_THREADS = 256
_MOST_THREADS = 1024


def run(settings: Settings, host: str, port: int, workers: int = 1) -> None:
    address = free_address(host, port)
    url = settings.public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}"
    with closing(Gateway(settings)) as gateway:  # Bad settings stop the server here, with a clear error.
        announce_setup(gateway.store, url)
    print(f"Toolbooth is starting at {url}", file=sys.stderr, flush=True)
    # Several sources can hang with their share of threads in use, and still leave some for the rest.
    threads = min(max(_FEWEST_THREADS, 4 * settings.max_calls_in_flight), _MOST_THREADS)
    Granian(
        "toolbooth",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=workers,
        blocking_threads=threads,
        backpressure=4 * threads,
        respawn_failed_workers=True,
        workers_kill_timeout=_grace(settings),
        log_level=LogLevels.error,
        log_dictconfig=process_log.CONFIG,
    ).serve(target_loader=partial(_Worker, settings), wrap_loader=False)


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


def _grace(settings: Settings) -> int:
    """Seconds in which a confirmed write can read its record again, be sent, and be recorded."""
    return 2 * int(settings.upstream_timeout.total_seconds()) + 10


def free_address(host: str, port: int) -> str:
    """Granian would share a port with another Granian, and so split requests between installations."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address[:2], family=family).close()
    except OSError as error:
        raise ToolboothError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None
    return str(address[0])
