"""Event loops that a worker's threads hand asynchronous work to."""

import os
from multiprocessing.util import Finalize
from threading import Lock

from anyio.from_thread import BlockingPortal, start_blocking_portal

_running: dict[tuple[int, str], BlockingPortal] = {}
_lock = Lock()


def portal(name: str) -> BlockingPortal:
    """This process's loop of that name. At exit its tasks are cancelled, and may clean up."""
    key = (os.getpid(), name)  # A loop's thread does not survive a fork.
    with _lock:
        if key not in _running:
            manager = start_blocking_portal(name=f"toolbooth-{name}")
            _running[key] = manager.__enter__()
            # Unlike atexit, this also runs in workers that multiprocessing started, as Granian's are.
            Finalize(None, manager.__exit__, (SystemExit, SystemExit(), None), exitpriority=0)
        return _running[key]
