"""The main process of `toolbooth serve`. It only watches the workers, so it loads none of the product."""

import gc
import os
import resource
import signal
import socket
import sys
import threading
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from wsgiref.types import WSGIApplication

from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels
from granian.server.mp import WorkerProcess

from . import process_log
from .errors import ToolboothError

_THREADS = 1024  # Started as needed. Fifteen sources can hang with 64 calls each, and leave some over.
GRACE = 300  # Seconds for which stopping waits for requests in flight.


def run(host: str, port: int, workers: int = 1) -> None:
    server = Granian(
        "toolbooth",
        address=free_address(host, port),
        port=port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=workers,
        blocking_threads=_THREADS,
        backpressure=4 * _THREADS,
        respawn_failed_workers=True,
        workers_kill_timeout=GRACE,
        log_level=LogLevels.error,
        log_dictconfig=process_log.CONFIG,
    )
    if sys.platform == "linux":  # Spawning would load Granian twice, and keep a third process for nothing.
        WorkerProcess._spawn_method = "fork"
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    with suppress(ValueError, OSError):  # A call takes two sockets, and the usual allowance is 1,024.
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    heard, told = Pipe(duplex=False)
    failures: list[str] = []
    threading.Thread(target=_hear_workers, args=(heard, failures), daemon=True).start()
    server.serve(target_loader=partial(_load, url, told), wrap_loader=False)
    if failures:
        raise ToolboothError(failures[0])


def _load(url: str, main: Connection) -> WSGIApplication:
    for each in (signal.SIGTERM, signal.SIGINT):  # A forked worker starts with the main process's handlers.
        signal.signal(each, signal.SIG_DFL)
    # Ctrl-C reaches workers too. Racing the main process's SIGTERM, it can make a worker sleep through both.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    gc.disable()
    from .worker import start

    application = start(url, main)
    gc.freeze()  # What is loaded by now stays for good, so no collection need look at it.
    gc.set_threshold(20_000)  # A call leaves few cycles, so look for them seldom.
    gc.enable()
    return application


def _hear_workers(workers: Connection, failures: list[str]) -> None:
    """Each worker says whether it could start. The first to do so speaks for all."""
    greeted = False
    while True:
        started, text = workers.recv()
        if not started:
            failures.append(text)
            os.kill(os.getpid(), signal.SIGTERM)
        elif not greeted:
            greeted = True
            print(text, file=sys.stderr, flush=True)


def free_address(host: str, port: int) -> str:
    """Granian would share a port with another Granian, and so split requests between installations."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address[:2], family=family).close()
    except OSError as error:
        cause = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        raise ToolboothError(f"Cannot listen on {host}, port {port}: {cause}") from None
    return str(address[0])
