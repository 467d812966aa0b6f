"""Adding up entries that come in floods, so that a flood cannot fill the disk."""

import threading
import time
from dataclasses import dataclass, replace

from .entry import Entry

WINDOW = 10  # Seconds over which a flood is added up.
MOST_FLOODS = 1000
_NAMES = ("staff", "agent", "user", "account", "role", "tool", "revision")


@dataclass(slots=True)
class _Flood:
    due: float
    shared: Entry | None = None  # What all the counted entries have in common.
    count: int = 0


class Floods:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._floods: dict[tuple[str | None, ...], _Flood] = {}

    def begins(self, entry: Entry) -> bool:
        """Whether this entry is the first of its kind for a while. If not, it is counted."""
        with self._lock:
            key = self._key(entry)
            first = key not in self._floods
            self._floods.setdefault(key, _Flood(time.monotonic() + WINDOW))
        if not first:
            self.add(entry)
        return first

    def add(self, entry: Entry, count: int = 1) -> None:
        with self._lock:
            flood = self._floods.setdefault(self._key(entry), _Flood(time.monotonic() + WINDOW))
            flood.count += count
            if flood.shared is None:
                flood.shared = replace(entry, call_id=None, arguments=None, duration_ms=None, detail=None)
            for name in _NAMES:
                if getattr(flood.shared, name) != getattr(entry, name):
                    setattr(flood.shared, name, None)

    def take(self, *, everything: bool) -> list[tuple[Entry, int]]:
        """The counts that are due. A flood is forgotten after a window in which nothing came."""
        now, counts = time.monotonic(), []
        with self._lock:
            for key, flood in list(self._floods.items()):
                if flood.shared and (everything or flood.due <= now):
                    counts.append((flood.shared, flood.count))
                    self._floods[key] = _Flood(now + WINDOW)
                elif flood.due <= now:
                    del self._floods[key]
        return counts

    def _key(self, entry: Entry) -> tuple[str | None, ...]:
        key = entry.kind, entry.reason, entry.agent
        return key if key in self._floods or len(self._floods) < MOST_FLOODS else key[:2]
