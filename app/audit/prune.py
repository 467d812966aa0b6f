"""Removing the oldest entries, so that the rest still verify."""

import time
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, select

from .. import clock
from ..errors import ToolboothError
from ..store.models.confirmations import ConfirmationRow as Confirmation
from ..store.models.log import LogEntry
from ..store.store import Store
from .chain import Chain, Head
from .entry import Entry, Kind, Outcome
from .rows import ENTRIES, LARGEST_ID, body
from .summaries import BATCH, PAUSE, Summary, fold, rows_between
from .tables import Progress, id_range, snapshot, unwatched

_OVER = ("rejected", "expired", "stale", "done", "failed")


def prune(
    store: Store, before: datetime, staff: str | None, most: int = LARGEST_ID, progress: Progress = unwatched
) -> int:
    """Remove the entries made before a time, and return how many they were. `staff` is who asked."""
    chain = Chain(store)
    with snapshot(store) as connection:
        ids = id_range(connection, until=before)[:most]
        if not ids:
            return 0
        _check_age(chain, connection, ids[-1])
    fold(store)  # Only what the summaries have taken in can be taken out of them.
    detail = {"before": before, "first_id": ids[0], "last_id": ids[-1], "entries": len(ids)}
    notice = Entry(kind=Kind.CHANGE, outcome=Outcome.OK, reason="log_pruned", staff=staff, detail=detail)
    removed = 0
    while True:
        with store.database.transaction() as connection:
            head = _sound_head(chain, connection)
            rows = rows_between(connection, head.pruned_id, ids[-1], BATCH)
            if not rows:
                break
            if not removed:
                head = chain.append(connection, [body(notice, 0)])
            last_id = rows[-1][0]
            last_mac = connection.execute(select(LogEntry.mac).filter_by(id=last_id)).scalar_one()
            Summary(store, rows).subtract(connection)
            connection.execute(delete(LogEntry).where(LogEntry.id <= last_id))
            chain.save(connection, head._replace(pruned_id=last_id, pruned_mac=last_mac))
        removed += len(rows)
        progress(100 * removed // len(ids))
        if len(rows) == BATCH:
            time.sleep(PAUSE)
    _remove_confirmations(store, before)
    return removed


def _remove_confirmations(store: Store, before: datetime) -> None:
    """Those that are over go with their entries, since they hold the same story and more of the data."""
    over = select(Confirmation.id).where(Confirmation.expires_at < before, Confirmation.state.in_(_OVER))
    while True:
        with store.database.transaction() as connection:
            if not connection.execute(
                delete(Confirmation).where(Confirmation.id.in_(over.limit(100)))
            ).rowcount:
                return
        time.sleep(PAUSE)


def expire(store: Store, retention: timedelta, most: int) -> None:
    """Prune by the retention period. Each pruning is logged, so it waits until there is enough to do."""
    before = clock.now() - retention
    with snapshot(store) as connection:
        overdue = id_range(connection, until=before - min(retention / 10, timedelta(hours=1)))
    if overdue:
        prune(store, before, None, most)


def _check_age(chain: Chain, connection: Connection, last_id: int) -> None:
    """Otherwise anyone who can edit the table could have entries pruned for them, by backdating one."""
    head = _sound_head(chain, connection)
    *fields, mac = connection.execute(select(ENTRIES).where(LogEntry.id == last_id)).first() or [None]
    previous = connection.execute(select(LogEntry.mac).filter_by(id=last_id - 1)).scalar()
    signer, _ = chain.signer(head, last_id)
    if signer.mac(head.pruned_mac if previous is None else previous, fields) != mac:
        raise _damaged(f"entry {last_id}")


def _sound_head(chain: Chain, connection: Connection) -> Head:
    head, _ = chain.head(connection)
    if head is None:
        raise _damaged("the head of the log")
    return head


def _damaged(what: str) -> ToolboothError:
    return ToolboothError(
        f"Pruning stopped, because {what} does not verify. Run: toolbooth log verify", "conflict"
    )
