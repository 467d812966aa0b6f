"""The revision in force on this worker, with its sources open."""

import threading
from dataclasses import dataclass
from functools import partial

from ..errors import ToolboothError
from ..policy.placeholders import reveal
from ..policy.snapshot import Snapshot
from ..policy.sources import GOVERNING, SourceConfig
from ..sources import open_source
from ..sources.base import Source
from ..store.discoveries import read_upload
from ..store.revisions import load_snapshot
from ..store.secrets import Secrets, load_secrets
from ..store.store import Store


class Line:
    """One source, opened on first use. It admits few enough calls that a hung one leaves threads over."""

    def __init__(self, store: Store, name: str, config: SourceConfig, discovery: str) -> None:
        self.config = config  # With its real values.
        self.identity = (config.model_dump(exclude=GOVERNING - {"timeout"}), discovery)
        self._open = partial(open_source, name, config, store.settings, partial(read_upload, store))
        limit = store.settings.limit("max_calls_in_flight")
        self._busy = f"Source {name} is at its limit of {limit} calls in flight."
        self._free = self._capacity = store.settings.max_calls_in_flight
        self._source: Source[SourceConfig] | None = None
        self._closed = False
        self._lock = threading.Lock()

    def __enter__(self) -> Source[SourceConfig]:
        with self._lock:
            if self._closed:
                raise ToolboothError("The source has just been changed. Try again.", "unavailable")
            if not self._free:
                raise ToolboothError(self._busy, "unavailable")
            self._source = self._source or self._open()
            self._free -= 1
            return self._source

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._free += 1

    def close(self, *, even_if_busy: bool) -> bool:
        with self._lock:
            self._closed = even_if_busy or self._free == self._capacity
        if self._closed and self._source:
            self._source.close()
        return self._closed


@dataclass(frozen=True, eq=False)
class Live:
    snapshot: Snapshot
    secrets: Secrets
    lines: dict[str, Line]


class LiveRevision:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._live: Live | None = None
        self._retired: list[Line] = []
        self._loading = threading.Lock()

    def at(self, revision: int) -> Live:
        """The given revision, or a newer one."""
        live = self._live
        if live and live.snapshot.revision == revision:
            return live
        with self._loading:
            if not self._live or self._live.snapshot.revision != self._store.stamp().revision:
                self._live = self._load(self._live)
            return self._live

    def _load(self, old: Live | None) -> Live:
        with self._store.read() as session:
            revision, secrets = load_secrets(session, self._store.vault)
            snapshot = load_snapshot(session, revision, old.snapshot if old else None)
        before = old.lines if old else {}
        lines = {}
        for name, config in snapshot.policy.sources.items():
            line = Line(
                self._store, name, reveal(name, config, secrets.get(name, {})), snapshot.discoveries[name].id
            )
            lines[name] = before[name] if name in before and before[name].identity == line.identity else line
        self._retired += [line for name, line in before.items() if lines.get(name) is not line]
        return Live(snapshot, secrets, lines)

    def close_retired(self) -> None:
        """Close the sources that a change has replaced, each once its last call has ended."""
        for line in list(self._retired):
            if line.close(even_if_busy=False):
                self._retired.remove(line)

    def close(self) -> None:
        for line in [*self._retired, *(self._live.lines.values() if self._live else ())]:
            line.close(even_if_busy=True)
