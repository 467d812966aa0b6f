"""A blocking client of one MCP server, for a worker's threads."""

import os
from concurrent.futures import CancelledError, Future, wait
from contextlib import suppress
from typing import Any

from ...errors import UncertainError
from ...policy.sources import McpConfig
from ...settings import Settings
from ..portal import portal
from .child import Child
from .link import Link, Request
from .pool import Pool
from .web import Web

_CLOSING_SECONDS = 5


class Client:
    def __init__(
        self, config: McpConfig, settings: Settings, timeout: float, secrets: frozenset[str]
    ) -> None:
        # A short timeout must not keep a slow server from starting: calls give up, and the start goes on.
        self.patience = max(timeout, settings.upstream_timeout.total_seconds())
        self.pid = os.getpid()
        self._timeout = timeout

        def new_link() -> Link:
            if config.url:
                return Web(config.url, settings, self.patience + 1)
            return Child(config, settings, secrets)

        # Some older stdio servers exit at any request before the handshake. Over HTTP, stateless is faster.
        self.pool = Pool(new_link, timeout, self.patience, handshake_first=not config.url)
        self._portal = portal("mcp")
        self._serving, _ = self._portal.start_task(self.pool.serve)

    def send(self, request: Request) -> dict[str, Any]:
        try:
            # The pool keeps the time too, but the SDK may hold it up while it tells the server to stop.
            answer: Future[dict[str, Any]] = self._portal.start_task_soon(self.pool.send, request)
            return answer.result(self._timeout + 0.5)
        except TimeoutError:
            raise self.pool.timed_out(sent=True) from None
        except CancelledError:
            raise UncertainError("Toolbooth shut down during the call.", "unavailable") from None

    def close(self) -> None:
        """A connection with calls in flight closes when they end, which may be after this returns."""
        with suppress(RuntimeError):  # At exit, the portal may have closed everything already.
            self._portal.call(self.pool.close)
            wait([self._serving], _CLOSING_SECONDS)
