"""One worker of `toolbooth serve`, from its start to its orderly end."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterable
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.util import Finalize
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from .errors import ToolboothError
from .gateway.gateway import Gateway
from .server import GRACE
from .settings import Settings
from .web import create_app, setup_notice

logger = logging.getLogger(__name__)
_ONE_PACKET = 1000


def start(url: str, main: Connection) -> WSGIApplication:
    """Tells the main process how it went. A worker that cannot start waits to be stopped, not replaced."""
    threading.Thread(target=_follow_main_process, daemon=True).start()
    try:
        gateway = Gateway(Settings.from_environment())
        url = gateway.settings.public_url or url
        greeting = [setup_notice(gateway.store, url), f"Toolbooth is starting at {url}"]
    except ToolboothError as error:
        main.send((False, f"{error.message} {error.private}".strip()))
        while True:
            signal.pause()
    main.send((True, "\n".join(filter(None, greeting))))
    return _Worker(gateway)


class _Worker:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._app = gateway, create_app(gateway)
        self._busy: set[int] = set()
        gateway.start()
        # Workers leave without running atexit. The priority puts this before the end of the sources' loops.
        Finalize(None, self._finish, exitpriority=1)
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


def _closing_on_error(start: StartResponse, status: str, headers: list[tuple[str, str]], *more: Any) -> Any:
    """Granian drops a connection whose body went unread. A client that is not told loses its next request."""
    return start(status, [*headers, ("Connection", "close")] if status >= "400" else headers, *more)


def _follow_main_process() -> None:
    if main := multiprocessing.parent_process():
        main.join()
        logger.error("The main process has gone, so this worker stops.")
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE)
        os._exit(1)
