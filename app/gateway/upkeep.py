"""A server's background work. Each chore has a thread, so that a slow upstream delays none of the others."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from ..errors import ToolboothError
from ..store.discoveries import drop_unsaved_uploads
from .changes.refresh import refresh_due

if TYPE_CHECKING:
    from .gateway import Gateway

logger = logging.getLogger(__name__)
_PATIENCE = 5


class Upkeep:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        gateway = self._gateway
        refresh_check = min(60, gateway.settings.refresh_interval.total_seconds())
        for seconds, *chores in (
            (2, gateway.confirmations.pulse, gateway.confirmations.sweep),
            (2, gateway.log.upkeep),
            (2, gateway.live, gateway.revisions.close_retired),
            (refresh_check, partial(refresh_due, gateway), partial(drop_unsaved_uploads, gateway.store)),
        ):
            self._threads.append(threading.Thread(target=self._repeat, args=(seconds, chores), daemon=True))
            self._threads[-1].start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(_PATIENCE)

    def _repeat(self, seconds: float, chores: list[Callable[[], object]]) -> None:
        while not self._stopping.wait(seconds):
            for chore in chores:
                try:
                    chore()
                except ToolboothError as error:
                    logger.warning("Background work is delayed: %s %s", error.message, error.private)
                except Exception:
                    logger.exception("Background work failed.")
