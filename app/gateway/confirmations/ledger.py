"""Confirmations as they are stored, and every way that their state may change."""

import threading
import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

import msgspec
from sqlalchemy import ColumnElement, and_, func, inspect, or_, select, update
from sqlalchemy.orm import Session, undefer

from ... import clock
from ...audit.entry import Entry, Kind, Outcome
from ...audit.log import Log
from ...errors import ToolboothError
from ...store.models.confirmations import ConfirmationRow as Row
from ...store.store import Store
from ...tools.definition import Arguments
from .preview import Preview
from .webhook import Webhook

PULSE = timedelta(seconds=10)  # A running write whose worker is silent for so long has an unknown outcome.
LONGEST_WAIT = 30.0
_MOST_WAITERS = 32
_LONGEST_NOTE = 1000


class State(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    EXPIRED = "expired"
    STALE = "stale"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    UNKNOWN = "unknown"


_LAPSES = {State.PENDING: State.EXPIRED, State.APPROVED: State.EXPIRED, State.RUNNING: State.UNKNOWN}
_OUTCOMES = {"approved": Outcome.OK, "settled": Outcome.OK, "unknown": Outcome.ERROR}
_WORKER_STOPPED = "The worker stopped before the upstream's answer was recorded."


@dataclass(frozen=True)
class Content:
    """The encrypted part of a confirmation."""

    arguments: Arguments
    preview: Preview
    binding: str  # A digest of the tool's definition and its upstream when the write was held.


def _state_now(row: Row) -> State:
    """A row keeps a lapsed state until the next sweep."""
    state = State(row.state)
    return _LAPSES.get(state, state) if row.expires_at <= clock.now() else state


def awaiting_staff() -> ColumnElement[bool]:
    pending = and_(Row.state == State.PENDING, Row.needs > 0, Row.expires_at > clock.now())
    return or_(pending, Row.state == State.UNKNOWN)


def bar_to_approving(row: Row, staff: str) -> ToolboothError | None:
    if staff.lower() in (name.lower() for name in (row.started_by, row.user) if name):
        return ToolboothError("Nobody approves a write that they started.", "forbidden")
    if staff in row.approvers:
        return ToolboothError("You have approved this already. It needs a second person.", "conflict")
    return None


class Confirmations:
    def __init__(self, store: Store, log: Log) -> None:
        self._store = store
        self._log = log
        self.webhook = Webhook(store.settings)
        self.running: set[str] = set()  # The writes that this worker is sending.
        self._waiters = threading.BoundedSemaphore(_MOST_WAITERS)

    def get(self, confirmation_id: str) -> Row:
        with self._store.read() as session:
            row = self.fetch(session, confirmation_id)
        if _state_now(row) != row.state:
            self.sweep()
            with self._store.read() as session:
                return self.fetch(session, confirmation_id)
        return row

    @staticmethod
    def fetch(session: Session, confirmation_id: str) -> Row:
        if confirmation_id.isalnum() and (row := session.get(Row, confirmation_id)):
            return row
        raise not_found()

    def find(
        self,
        *conditions: ColumnElement[bool],
        limit: int = 50,
        state: str = "",
        cursor: str = "",
        with_content: bool = False,
    ) -> list[Row]:
        """Newest first, and older than the confirmation whose id is `cursor`."""
        query = select(Row).where(*conditions).order_by(Row.created_at.desc()).limit(limit)
        if state := state.strip().lower():
            if state not in list(State):
                raise ToolboothError(f"state must be one of {', '.join(State)}.")
            query = query.where(Row.state == state)
        if cursor:
            query = query.where(Row.created_at < self.get(cursor).created_at)
        if with_content:
            query = query.options(undefer(Row.content))
        self.sweep()
        with self._store.read() as session:
            return list(session.scalars(query))

    def waiting(self) -> int:
        with self._store.read() as session:
            return session.scalar(select(func.count()).select_from(Row).where(awaiting_staff())) or 0

    def summary(self, row: Row) -> str:
        """As staff may see it."""
        return self._store.vault.unseal(row.summary).decode()

    def content(self, row: Row) -> Content:
        if "content" in inspect(row).unloaded:
            with self._store.read() as session:
                sealed = session.scalars(select(Row.content).where(Row.id == row.id)).one()
        else:
            sealed = row.content
        return msgspec.json.decode(self._store.vault.unseal(sealed), type=Content)

    def wait(self, row: Row, states: Collection[str], seconds: float) -> Row:
        """Until it leaves these states. When too many are waiting already, it answers at once."""
        if row.state not in states or seconds <= 0 or not self._waiters.acquire(blocking=False):
            return row
        try:
            deadline, pause = time.monotonic() + min(seconds, LONGEST_WAIT), 0.01
            while row.state in states and time.monotonic() < deadline:
                time.sleep(pause := min(pause * 2, 0.25))
                row = self.get(row.id)
            return row
        finally:
            self._waiters.release()

    def approve(self, confirmation_id: str, staff: str) -> Row:
        with self._store.write() as session:
            row = self._open(session, confirmation_id, State.PENDING)
            if error := bar_to_approving(row, staff):
                raise error
            row.approvers = [*row.approvers, staff]
            if len(row.approvers) >= row.needs:
                row.state = State.APPROVED
                row.expires_at = clock.now() + self._store.settings.confirmation_life
            self._record(session, row, "approved", staff)
        if row.state == State.APPROVED:
            self.webhook.announce(row)
        return row

    def reject(self, confirmation_id: str, staff: str | None, reason: str) -> Row:
        """An approval can be withdrawn this way until the write runs."""
        with self._store.write() as session:
            row = self._open(session, confirmation_id, State.PENDING, State.APPROVED)
            self.close(session, row, State.REJECTED, reason, staff)
        self.webhook.announce(row)
        return row

    def settle(self, confirmation_id: str, staff: str, *, happened: bool, note: str = "") -> Row:
        """Staff have looked at the upstream, and say whether a write of unknown outcome took effect."""
        with self._store.write() as session:
            row = self._open(session, confirmation_id, State.UNKNOWN)
            row.outcome = None
            self.close(session, row, State.DONE if happened else State.FAILED, note, staff, reason="settled")
        return row

    def _open(self, session: Session, confirmation_id: str, *states: State) -> Row:
        row = self.fetch(session, confirmation_id)
        if (state := _state_now(row)) not in states:
            codes = {State.EXPIRED: "confirmation_expired", State.REJECTED: "confirmation_rejected"}
            raise ToolboothError(f"This confirmation is already {state}.", codes.get(state, "conflict"))
        return row

    def close(
        self, session: Session, row: Row, state: State, note: str, staff: str | None = None, reason: str = ""
    ) -> None:
        if len(note) > _LONGEST_NOTE or "\0" in note:
            raise ToolboothError(f"The reason must be plain text of up to {_LONGEST_NOTE:,} characters.")
        row.state, row.note, row.closed_by = state, note.strip(), staff
        self._record(session, row, reason or state, staff)

    def _record(self, session: Session, row: Row, reason: str, staff: str | None) -> None:
        entry = Entry(
            kind=Kind.CONFIRMATION,
            outcome=_OUTCOMES.get(reason, Outcome.REFUSED),
            reason=reason,
            call_id=row.call_id,
            staff=staff,
            agent=row.agent,
            user=row.user,
            account=row.account,
            role=row.role,
            tool=row.tool,
            detail={"confirmation": row.id, "state": row.state} | ({"message": row.note} if row.note else {}),
        )
        self._log.append(session, entry)

    def sweep(self) -> None:
        """Expire what has waited too long, and give up on writes whose worker has fallen silent."""
        lapsed = select(Row).where(Row.state.in_(_LAPSES), Row.expires_at <= clock.now())
        with self._store.read() as session:
            if not session.scalars(lapsed.limit(1)).first():
                return
        with self._store.write() as session:
            for row in session.scalars(lapsed).all():
                note = _WORKER_STOPPED if row.state == State.RUNNING else ""
                self.close(session, row, _LAPSES[State(row.state)], note)

    def pulse(self) -> None:
        """Tell the other workers that the writes running here are still being waited for."""
        if running := list(self.running):
            with self._store.write() as session:
                alive = update(Row).where(Row.id.in_(running), Row.state == State.RUNNING)
                session.execute(alive.values(expires_at=clock.now() + PULSE))


def not_found() -> ToolboothError:
    return ToolboothError("There is no such confirmation.", "not_found")
