"""The auditor's pages."""

from collections.abc import Iterator
from contextlib import suppress

from flask import Blueprint, Response, render_template, request, stream_template
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import generate_csrf

from ...audit import search, verify
from ...audit.entry import PREVIEW, Kind, Outcome
from ...audit.export import MEDIA_TYPES, export
from ...audit.filters import NAMES, Filter
from ...audit.rows import Record
from ...errors import ToolboothError
from ...front import current_gateway
from ...gateway.confirmations.preview import Preview
from ...identity.staff import StaffRole
from ..access import allow, current_staff
from ..approvals.previews import Shown
from ..browser import attachment
from ..query import filters_given

blueprint = Blueprint("log", __name__, url_prefix="/log")

PAGE_SIZE = 50
LONGEST_STORY = 100


@blueprint.get("")
@allow(StaffRole.AUDITOR)
def index() -> ResponseReturnValue:
    gateway, filters, page, problem = current_gateway(), filters_given(NAMES), search.Page([], None), None
    try:
        wanted, cursor = Filter.parse(filters), search.parse_cursor(request.args.get("cursor"))
    except ToolboothError as error:
        problem = error
    else:
        page = search.newest(gateway.store, wanted, PAGE_SIZE, cursor)
    shown = {"page": page, "problem": problem, "filters": filters, "kinds": Kind, "outcomes": Outcome}
    return render_template("log/index.html", **shown), 400 if problem else 200


@blueprint.get("/<int:entry_id>")
@allow(StaffRole.AUDITOR)
def entry(entry_id: int) -> str:
    gateway = current_gateway()
    chosen = search.find_entry(gateway.store, entry_id)
    story = _story(chosen)
    own = [each for each in story if each.kind == Kind.CALL and each.reason != PREVIEW]
    return render_template(
        "log/entry.html",
        entry=chosen,
        story=story,
        asked=chosen if chosen.arguments is not None or not own else own[0],
        answered=next((each for each in own if each.detail.get("closes")), own[-1] if own else None),
        preview=_preview(story),
        longest_story=LONGEST_STORY,
    )


@blueprint.get("/export")
@allow(StaffRole.AUDITOR)
def download() -> Response:
    gateway, format = current_gateway(), request.args.get("format", "csv")
    wanted = Filter.parse(filters_given(NAMES))
    chunks = export(gateway.store, gateway.log, wanted, format, current_staff().name)
    return attachment(chunks, MEDIA_TYPES[format], f"toolbooth-log.{format}")


@blueprint.get("/verify")
@allow(StaffRole.AUDITOR)
def check() -> ResponseReturnValue:
    """The page is sent as the check goes on, which shows progress with no script and no state."""
    store, text = current_gateway().store, request.args.get("checkpoint")
    against = problem = current = None
    with suppress(ToolboothError):
        current = verify.checkpoint(store)
    try:
        against = verify.Checkpoint.parse(text) if text and text.strip() else None
    except ToolboothError as error:
        problem = error.message
    if text is None or problem:
        return render_template("log/verify.html", current=current, problem=problem), 400 if problem else 200
    generate_csrf()  # The session's cookie goes out before the page asks for the token.
    page = stream_template("log/verify.html", current=current, steps=_steps(verify.verifying(store, against)))
    return Response(page, headers={"X-Accel-Buffering": "no"})


def _steps(verdicts: Iterator[verify.Verdict]) -> Iterator[verify.Verdict | str]:
    """At most one for each percent. It is too late for an error page, so a failure is the last step."""
    shown = -1
    try:
        for verdict in verdicts:
            if verdict.finished or verdict.percent > shown:
                shown = verdict.percent
                yield verdict
    except ToolboothError as error:
        yield error.message


def _story(chosen: Record) -> list[Record]:
    """The entries of one call. Of an agent that asks again and again, the first and the last ones."""
    if not chosen.call_id:
        return [chosen]
    store, wanted = current_gateway().store, Filter(call_id=chosen.call_id)
    entries = [
        *search.following(store, wanted, LONGEST_STORY // 2, 0).entries,
        *search.newest(store, wanted, LONGEST_STORY // 2).entries,
        *search.newest(store, Filter(call_id=chosen.call_id, kind=Kind.CONFIRMATION), LONGEST_STORY).entries,
        chosen,
    ]
    return sorted({each.id: each for each in entries}.values(), key=lambda each: each.id)


def _preview(story: list[Record]) -> Preview | None:
    held = next((each.detail["confirmation"] for each in story if "confirmation" in each.detail), "")
    try:
        return Shown(current_gateway().confirmations.get(str(held)), in_log=True).preview()
    except ToolboothError as error:
        if error.code == "not_found":
            return None
        raise
