"""Serving the application on Granian."""

import socket
import sys
from contextlib import closing
from functools import partial
from multiprocessing.util import Finalize

from flask import Flask
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from .errors import ToolboothError
from .gateway.gateway import Gateway
from .settings import Settings
from .web import announce_setup, create_app

_FEWEST_THREADS = 256
_MOST_THREADS = 1024


def run(settings: Settings, host: str, port: int, workers: int = 1) -> None:
    address = _free_address(host, port)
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
        log_level=LogLevels.error,
    ).serve(target_loader=partial(_load, settings), wrap_loader=False)


def _load(settings: Settings) -> Flask:
    gateway = Gateway(settings)
    gateway.start()
    Finalize(None, gateway.close, exitpriority=0)  # Workers leave without running atexit.
    return create_app(gateway)


def _free_address(host: str, port: int) -> str:
    """Granian would share a port with another Granian, and so split requests between installations."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address[:2], family=family).close()
    except OSError as error:
        raise ToolboothError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None
    return str(address[0])
