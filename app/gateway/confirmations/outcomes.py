"""Keeping what came of a confirmed write, and telling it to whoever asks again."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from ... import jsontext
from ...errors import ToolboothError, UncertainError
from ...policy.tool import Tool
from ...sources.base import Answer
from ...store.models.confirmations import ConfirmationRow as Row
from ...store.store import Store
from ..call import Call, Result
from .ledger import State

RECORD_CHANGED = "The record has changed since the preview was made."


def store_outcome(
    store: Store, confirmation_id: str, session: Session, outcome: Result | ToolboothError
) -> None:
    """Also over `unknown` or what staff settled, since a worker that was taken for dead knows best."""
    row = session.get_one(Row, confirmation_id)
    row.closed_by = None
    kept: dict[str, object]
    if isinstance(outcome, Result):
        row.state, row.note = State.DONE, ""
        kept = {"kind": outcome.answer.kind, "value": jsontext.Raw(outcome.encoded)}
    elif outcome.code == "record_changed":
        row.state, row.note = State.STALE, RECORD_CHANGED
        return
    else:
        row.state = State.UNKNOWN if isinstance(outcome, UncertainError) else State.FAILED
        kept = {"code": outcome.code, "message": outcome.message, "details": outcome.details}
    row.outcome = store.vault.seal(jsontext.dumps(kept))


def stored_outcome(store: Store, row: Row) -> Answer | ToolboothError | None:
    """None if nothing has come back, or if staff settled it."""
    with store.read() as session:
        sealed = session.scalar(select(Row.outcome).where(Row.id == row.id))
    if sealed is None:
        return None
    kept = jsontext.loads(store.vault.unseal(sealed), exact=True)
    if "kind" in kept:
        return Answer(**kept)
    return ToolboothError(kept["message"], kept["code"], **kept["details"])


def stored_result(call: Call, tool: Tool, row: Row) -> Result:
    outcome = stored_outcome(call.visit.gateway.store, row)
    if outcome is None and row.state == State.FAILED:
        outcome = ToolboothError("Staff found that the write did not take effect.", "upstream_error")
    if isinstance(outcome, ToolboothError):
        raise outcome
    return call.result(tool, outcome or Answer(None))


def refusal(row: Row) -> ToolboothError:
    """Why a confirmation that is neither cleared nor finished does not run."""
    anew = "Nothing ran. Call the tool again to ask anew."
    if row.state in (State.PENDING, State.APPROVED):
        return ToolboothError("It has not been approved yet. Nothing ran.", "confirmation_pending")
    if row.state == State.REJECTED:
        message = f"It was rejected: {row.note}" if row.note else "It was rejected."
        return ToolboothError(message, "confirmation_rejected")
    if row.state == State.EXPIRED:
        return ToolboothError(f"It has expired (TOOLBOOTH_CONFIRMATION_LIFE). {anew}", "confirmation_expired")
    if row.state == State.STALE:
        code = "record_changed" if row.note == RECORD_CHANGED else "confirmation_expired"
        return ToolboothError(f"{row.note} {anew}", code)
    is_running = row.state == State.RUNNING
    then = "Ask again shortly." if is_running else "It will not be sent again. Staff must settle it."
    return ToolboothError(f"The write was sent, and its outcome is not known. {then}", "outcome_unknown")
