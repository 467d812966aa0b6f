"""Held writes: the queue, deciding on one, and what came of them."""

from collections.abc import Callable

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import ColumnElement, select
from wtforms import TextAreaField

from ...audit import search
from ...audit.entry import PREVIEW, Kind
from ...audit.filters import Filter
from ...audit.rows import Record
from ...errors import ToolboothError
from ...front import current_gateway, with_cursor
from ...gateway.confirmations.ledger import State, awaiting_staff, bar_to_approving
from ...identity.staff import StaffRole
from ...store.models.confirmations import ConfirmationRow as Row
from ..access import allow, current_staff
from ..forms import PageForm, unix_lines
from .previews import Shown

blueprint = Blueprint("approvals", __name__, url_prefix="/approvals")
blueprint.add_app_template_global(Shown, "as_shown")
_staff = allow(StaffRole.APPROVER, StaffRole.AUDITOR)

PAGE_SIZE = 50
RECENT_CALLS = 8
_FILTERS = ("tool", "agent", "user", "since", "until")


class ReasonForm(PageForm):
    reason = TextAreaField("Reason", filters=[unix_lines])


@blueprint.get("")
@_staff
def index() -> str:
    current_gateway().confirmations.sweep()
    return render_template(
        "approvals/index.html", pending=_queue(State.PENDING), unknown=_queue(State.UNKNOWN)
    )


@blueprint.get("/history")
@_staff
def history() -> ResponseReturnValue:
    found, problem = [], None
    try:
        state, cursor = request.args.get("state", ""), request.args.get("cursor", "")
        ledger = current_gateway().confirmations
        found = ledger.find(*_history_conditions(), limit=PAGE_SIZE + 1, state=state, cursor=cursor)
    except ToolboothError as error:
        problem = error.message
    rows, following = with_cursor(found, PAGE_SIZE, "id")
    states = [state for state in State if state != State.UNKNOWN]
    page = render_template(
        "approvals/history.html", rows=rows, cursor=following, states=states, problem=problem
    )
    return page, 400 if problem else 200


@blueprint.get("/<confirmation_id>")
@_staff
def show(confirmation_id: str) -> str:
    return _page(confirmation_id, ReasonForm())


@blueprint.post("/<confirmation_id>/approve")
@_staff
def approve(confirmation_id: str) -> ResponseReturnValue:
    ledger, staff = current_gateway().confirmations, current_staff().name
    return _decide(confirmation_id, "approved", lambda _: ledger.approve(confirmation_id, staff))


@blueprint.post("/<confirmation_id>/reject")
@_staff
def reject(confirmation_id: str) -> ResponseReturnValue:
    ledger, staff = current_gateway().confirmations, current_staff().name
    return _decide(confirmation_id, "rejected", lambda reason: ledger.reject(confirmation_id, staff, reason))


@blueprint.post("/<confirmation_id>/settle")
@_staff
def settle(confirmation_id: str) -> ResponseReturnValue:
    def act(note: str) -> Row:
        if (answer := request.form.get("happened")) not in ("yes", "no"):
            raise ToolboothError("Say whether the write took effect.")
        ledger = current_gateway().confirmations
        return ledger.settle(confirmation_id, current_staff().name, happened=answer == "yes", note=note)

    return _decide(confirmation_id, "settled", act)


def _decide(confirmation_id: str, verb: str, act: Callable[[str], Row]) -> ResponseReturnValue:
    form, staff = ReasonForm(), current_staff().name
    try:
        row = act(form.reason.data or "")
    except ToolboothError as error:
        return _page(confirmation_id, form, error.message), error.status
    # The summary stays out of the message, which travels in a cookie.
    message = f"You {verb} {row.agent}'s call of {row.tool}."
    if row.state == State.PENDING:
        message += " It needs one more approver."
    following = _queue(State.UNKNOWN if verb == "settled" else State.PENDING)
    for each in following:
        if verb == "settled" or not bar_to_approving(each, staff):
            flash(f"{message} Below is the next one.")
            return redirect(url_for(".show", confirmation_id=each.id))
    flash(message)
    return redirect(url_for(".index"))


def _page(confirmation_id: str, form: ReasonForm, problem: str | None = None) -> str:
    gateway = current_gateway()
    row = gateway.confirmations.get(confirmation_id)
    return render_template(
        "approvals/show.html",
        row=row,
        form=form,
        problem=problem,
        bar=bar_to_approving(row, current_staff().name),
        recent=_recent_calls(row),
        snapshot=gateway.snapshot(),
    )


def _queue(state: State) -> list[Row]:
    """Oldest first, since those expire first."""
    waiting = select(Row).where(awaiting_staff(), Row.state == state).order_by(Row.created_at)
    with current_gateway().store.read() as session:
        return list(session.scalars(waiting.limit(2 * PAGE_SIZE)))


def _history_conditions() -> list[ColumnElement[bool]]:
    wanted = Filter.parse({name: request.args.get(name) for name in _FILTERS})
    conditions = [~awaiting_staff(), *wanted.conditions(Row.__table__, on_sqlite=False)]
    if wanted.since:
        conditions.append(Row.created_at >= wanted.since)
    if wanted.until:
        conditions.append(Row.created_at < wanted.until)
    return conditions


def _recent_calls(row: Row) -> list[Record]:
    """The last word on each of the agent's other calls, newest first."""
    wanted = Filter(kind=Kind.CALL, agent=row.agent)
    calls: dict[object, Record] = {}
    for entry in search.newest(current_gateway().store, wanted, 5 * RECENT_CALLS).entries:
        if entry.tool and entry.call_id != row.call_id and entry.reason != PREVIEW:
            calls.setdefault(entry.call_id, entry)
    return list(calls.values())[:RECENT_CALLS]
