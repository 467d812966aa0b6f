"""Writing to the log."""

import logging
import os
import threading
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from ..errors import ToolboothError
from ..store.store import Store
from ..store.vault import Vault
from .chain import Chain
from .entry import Entry, Kind, Outcome
from .floods import Floods
from .prune import expire
from .rows import Body, body
from .summaries import fold

logger = logging.getLogger(__name__)
_MOST_PER_UPKEEP = 20_000
_FOLDED_AT_ONCE = 10_000  # Most of the cost is for each tool in a batch, not for each entry.
_ENOUGH = 32
_LOST = Entry(kind=Kind.CHANGE, outcome=Outcome.ERROR, reason="log_unwritable")


class _Batch:
    """Entries that commit together. The thread that brought the first one writes them all."""

    def __init__(self) -> None:
        self.bodies: list[Body] = []
        self.failure: str | None = "The write was interrupted."
        self.unfinished = threading.Lock()  # A plain lock costs a tenth of what an Event does.
        self.unfinished.acquire()


class Log:
    def __init__(self, store: Store) -> None:
        self.failure: str | None = None  # Why this worker's last write failed.
        self._store = store
        self._largest_arguments = int(store.settings.max_logged_arguments)
        self._chain = Chain(store)
        self._floods = Floods()
        self._joining = threading.Lock()
        self._committing = threading.Lock()
        self._open: _Batch | None = None
        self._was_shared = False

    def write(self, entry: Entry) -> None:
        """Returns once the entry is durable. Inside `store.write()`, use `append`."""
        try:
            self._write([entry])
        except ToolboothError:
            self._floods.add(_LOST)
            raise

    def append(self, session: Session, *entries: Entry) -> None:
        """Write in the caller's transaction, so that a change and its entry commit together."""
        bodies = [body(entry, self._largest_arguments) for entry in entries]
        try:
            self._chain.append(session.connection(), bodies)
        except DBAPIError as error:
            self._floods.add(_LOST)  # Writing this count later is also what clears `failure` if no call does.
            raise _unwritable(self._failed(error)) from None

    def count(self, entry: Entry) -> None:
        """Write the first entry of a flood, and add up the rest. Never raises."""
        if self._floods.begins(entry):
            try:
                self._write([entry])
            except ToolboothError:
                self._floods.add(entry)

    def flush(self, *, everything: bool = True) -> None:
        """Write the counts. Those that cannot be written are kept for the next time."""
        if counts := self._floods.take(everything=everything):
            try:
                self._write([replace(entry, detail={"count": count}) for entry, count in counts])
            except ToolboothError:
                for entry, count in counts:
                    self._floods.add(entry, count)

    def upkeep(self) -> None:
        """Background work, in short batches. It writes nothing when there is nothing to do."""
        self.flush(everything=False)
        try:
            fold(self._store, most=_MOST_PER_UPKEEP, batch=_FOLDED_AT_ONCE)
            if retention := self._store.settings.log_retention:
                expire(self._store, retention, most=_MOST_PER_UPKEEP)
        except ToolboothError as error:
            logger.warning("The log's upkeep failed: %s", error.private or error.message)

    def rekey(self, session: Session, new_vault: Vault) -> None:
        """Hand the chain over to a new secret key. After this, only a Log under that key can write."""
        self._chain.rekey(session.connection(), new_vault)

    def close(self) -> None:
        self.flush()

    def _write(self, entries: Sequence[Entry]) -> None:
        bodies = [body(entry, self._largest_arguments) for entry in entries]
        with self._joining:
            leads = self._open is None
            batch = self._open = self._open or _Batch()
            batch.bodies += bodies
        if leads:
            self._commit(batch)
        else:
            with batch.unfinished:
                pass
        if batch.failure:
            raise _unwritable(batch.failure)

    def _gather(self, batch: _Batch) -> None:
        """Under load, let the calls that are ready to run join first. A call on its own gives up no turn."""
        gathered = 0 if self._was_shared else 1
        while gathered < len(batch.bodies) < _ENOUGH:
            gathered = len(batch.bodies)
            os.sched_yield()

    def _closed(self, batch: _Batch) -> list[Body]:
        with self._joining:
            if self._open is batch:
                self._open = None
        return batch.bodies

    def _commit(self, batch: _Batch) -> None:
        """The batch stays open to others for as long as the one before it is being written."""
        with self._committing:
            self._gather(batch)
            try:
                with self._store.database.transaction() as connection:
                    self._chain.append(connection, self._closed(batch))
                batch.failure = self.failure = None
            except Exception as error:  # Whatever it is, everyone in the batch must hear of it.
                batch.failure = self._failed(error)
            finally:
                self._was_shared = len(self._closed(batch)) > 1
                batch.unfinished.release()

    def _failed(self, error: Exception) -> str:
        cause = (
            getattr(error, "private", "")
            or str(getattr(error, "orig", error)).partition("\n")[0]
            or repr(error)
        )
        if cause != self.failure:
            logger.error("The log cannot be written, so calls are refused: %s", cause)
        self.failure = cause
        return cause


def _unwritable(cause: str) -> ToolboothError:
    message = "The log cannot be written just now, and nothing is done unrecorded. Try again shortly."
    return ToolboothError(message, "unavailable", private=cause)
