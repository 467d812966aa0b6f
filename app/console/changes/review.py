"""The one page on which any change is reviewed before it is saved."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from flask import Blueprint, Response, flash, make_response, redirect, render_template, request
from flask.typing import ResponseReturnValue

from ... import clock, jsontext
from ...audit.usage import entries_since
from ...errors import ToolboothError
from ...front import current_gateway
from ...gateway.changes.commit import commit
from ...gateway.changes.conflicts import Conflict
from ...gateway.changes.draft import Draft
from ...gateway.changes.proposal import Proposal, prepare
from ...gateway.changes.replay import WINDOW, replay
from ...policy.impact import Shift
from ...policy.loosening import loosened
from ...policy.problems import Problem
from ...tools.schemas import shorten
from .differences import differences, reports, shifts_between
from .drafts import Parcel, posted_parcel, rebase

blueprint = Blueprint("changes", __name__, url_prefix="/changes")
blueprint.add_app_template_global(differences)

WINDOWS = (1, 7, WINDOW.days, 90, 365)
_EFFECT_CHANGED = "The policy has changed meanwhile, and so has what this would do."
_SOURCE_CHANGED = "What waits here has changed since you read it. Nothing was saved, so read it again."
_QUICK_REPLAY = 5000  # Entries in the log. With more, the page comes first and then asks for the replay.


def review(draft: Draft, back: str, notes: Iterable[str] = (), resume: str | None = None) -> Response:
    """Saves nothing, and lets InvalidPolicy through to a form. Saving or cancelling leads to `back`."""
    parcel = Parcel(draft, back, list(notes), resume)
    try:
        return _page(parcel, prepare(current_gateway(), draft))
    except Conflict as conflict:
        return _overtaken(parcel, conflict)


def review_or_return(draft: Draft, here: str, back: str = "", notes: Iterable[str] = ()) -> Response:
    """For a button, which has no field to put a refusal beside."""
    try:
        return review(draft, back or here, notes)
    except ToolboothError as error:
        return refused(error.message, here)


def refused(message: str, here: str) -> Response:
    flash(shorten(message, 600), "danger")  # It travels in the cookie.
    return make_response(redirect(here))


def chosen_days() -> int:
    days = request.values.get("days", 0, int)
    return days if days in WINDOWS else WINDOW.days


def save(draft: Draft, message: str = "") -> Proposal:
    """For a change that needs no review."""
    proposal = commit(current_gateway(), draft)
    if proposal.changed or proposal.user_changes:
        flash(message or (f"Saved as revision {proposal.after.revision}." if proposal.changed else "Saved."))
    else:
        flash("Nothing changed.", "info")
    return proposal


@blueprint.post("")
def submit() -> ResponseReturnValue:
    """Whatever goes wrong, the page comes back with the draft and its comment."""
    parcel = posted_parcel()
    draft = parcel.draft
    draft.comment = request.form.get("comment", "").replace("\t", " ")
    try:
        if "days" in request.form:
            return _page(parcel, prepare(current_gateway(), draft))
        if _effect_has_changed(parcel):
            raise ToolboothError(_EFFECT_CHANGED, "conflict")
        save(draft)
    except Conflict as conflict:
        return _overtaken(parcel, conflict)
    except ToolboothError as error:
        return _again(parcel, error.status, failure=error.message)
    return redirect(parcel.back)


def _effect_has_changed(parcel: Parcel) -> bool:
    gateway = current_gateway()
    if gateway.snapshot().revision == parcel.revision:
        return False
    proposal = prepare(gateway, parcel.draft)
    sides = proposal.before, proposal.after
    return bool(proposal.changed) and _digest(shifts_between(*sides), loosened(*sides)) != parcel.effect


def _digest(shifts: list[Shift], looser: Iterable[Problem]) -> str:
    moves = [
        [each.entry, *([tool.key for tool in side] for side in (each.gained_writes, each.gained, each.lost))]
        for each in shifts
    ]
    return jsontext.digest([moves, list(map(str, looser))])


def _overtaken(parcel: Parcel, conflict: Conflict) -> Response:
    """The review shows the other change, with the draft moved on top of it."""
    if parcel.draft.accept:  # Moved, it would accept descriptions that its author has not read.
        return refused(_SOURCE_CHANGED, parcel.back)
    try:
        overtaken = rebase(parcel.draft, conflict)
    except ToolboothError as error:
        return refused(error.message, parcel.back)
    return _again(parcel, conflict.status, overtaken=overtaken)


def _again(parcel: Parcel, status: int, **shown: Any) -> Response:
    try:
        proposal = prepare(current_gateway(), replace(parcel.draft, comment="", seen={}))
    except ToolboothError as error:
        shown["failure"] = error.message
        return make_response(render_template("changes/review.html", parcel=parcel, **shown), status)
    return make_response(_page(parcel, proposal, **shown), status)


def _page(parcel: Parcel, proposal: Proposal, **shown: Any) -> Response:
    before, after = proposal.before, proposal.after
    shifts, looser, days = shifts_between(before, after), list(loosened(before, after)), chosen_days()
    gateway, window = current_gateway(), timedelta(days=days)
    at_once = "days" in request.form or entries_since(gateway.store, clock.now() - window) <= _QUICK_REPLAY
    draft = replace(
        parcel.draft,
        base=before.revision,
        seen={name: after.discoveries[name].digest for name in proposal.read},
    )
    page = render_template(
        "changes/review.html",
        parcel=replace(parcel, draft=draft, revision=before.revision, effect=_digest(shifts, looser)),
        proposal=proposal,
        reports=reports(before, after),
        shifts=shifts,
        gained={tool.key: tool for each in shifts for tool in each.gained}.values(),
        lost={tool.key for each in shifts for tool in each.lost},
        looser=looser,
        past=replay(gateway, proposal, window) if at_once else None,
        days=days,
        windows=WINDOWS,
        revoked=proposal.revoked_keys(gateway.store),
        **shown,
    )
    return make_response(page)
