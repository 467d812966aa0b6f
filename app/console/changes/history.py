"""Every revision of the policy, and the way back to one."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Text, cast, func, select
from sqlalchemy.orm import Session, undefer

from ... import jsontext
from ...front import asked, current_gateway
from ...gateway.changes.draft import Via
from ...gateway.changes.proposal import DISCOVERIES, SECRETS
from ...gateway.changes.rollback import rollback_draft
from ...gateway.hindsight import past_snapshot
from ...identity.staff import StaffRole
from ...policy.entries import Change, split
from ...policy.snapshot import Snapshot
from ...policy.tool import Tool
from ...store.models.policy import Revision
from ...store.revisions import get_revision
from ..access import allow, current_staff
from ..query import page_from, page_of
from .differences import Report, reports, shifts_between
from .review import review_or_return

blueprint = Blueprint("history", __name__, url_prefix="/history")

PAGE_SIZE = 15


class Step(NamedTuple):
    revision: Revision
    changes: list[Change]
    secrets: list[str]
    rediscovered: list[str]


@blueprint.get("")
@allow(StaffRole.AUDITOR)
def index() -> str:
    gateway, entry = current_gateway(), asked("entry")
    wanted = (
        [cast(Revision.changed, Text).contains(jsontext.dumps(entry).decode(), autoescape=True)]
        if entry
        else []
    )
    with gateway.store.read() as session:
        total = session.scalar(select(func.count(Revision.id)).where(*wanted)) or 0
        newest = select(Revision.id).where(*wanted).order_by(Revision.id.desc())
        page = page_from(
            total, lambda limit, skip: session.scalars(newest.offset(skip).limit(limit)).all(), PAGE_SIZE
        )
        steps = _steps(session, list(page.rows), entry)
    current = gateway.snapshot().revision
    return render_template("changes/history/index.html", steps=steps, current=current, entry=entry, page=page)


def _steps(session: Session, numbers: list[int], only: str = "") -> list[Step]:
    """Documents are compared as they were stored, since validating each would take too long."""
    needed = {*numbers, *(number - 1 for number in numbers)}
    query = select(Revision).where(Revision.id.in_(needed)).options(undefer(Revision.document))
    loaded = {each.id: each for each in session.scalars(query)}
    steps = []
    for number in numbers:
        revision = loaded[number]
        before, after = loaded[number - 1].document if number > 1 else {}, revision.document
        entries = [only] if only else revision.changed
        changes = (Change(entry, _value(before, entry), _value(after, entry)) for entry in entries)
        secrets, rediscovered = (
            [
                name
                for section, name in map(split, revision.changed)
                if section == kind and only in ("", f"sources.{name}")
            ]
            for kind in (SECRETS, DISCOVERIES)
        )
        steps.append(
            Step(
                revision,
                [each for each in changes if not jsontext.same(each.before, each.after)],
                secrets,
                rediscovered,
            )
        )
    return steps


def _value(document: dict[str, Any], entry: str) -> Any:
    section, name = split(entry)
    value = document.get(section)
    return value.get(name) if isinstance(value, dict) else value


@blueprint.get("/<int:revision>")
@allow(StaffRole.AUDITOR)
def show(revision: int) -> str:
    """A first revision may hold thousands of entries, so each list has pages of its own."""
    gateway, wanted = current_gateway(), asked("q").lower()
    with gateway.store.read() as session:
        (step,) = _steps(session, [get_revision(session, revision).id])
    before, after = _sides(revision)
    changes = [each for each in step.changes if wanted in each.entry.lower()]
    sources = [each for each in reports(before, after) if wanted in f"sources.{each.source}".lower()]
    shifts = [each for each in shifts_between(before, after) if wanted in each.entry.lower()]
    return render_template(
        "changes/history/show.html",
        step=step,
        current=gateway.snapshot().revision,
        after=after,
        sections=Counter(split(each.entry)[0] for each in step.changes if each.name),
        changes=page_of(changes, 30),
        secrets=[name for name in step.secrets if wanted in f"sources.{name}".lower()],
        reports=page_of(sources, 4, "sources"),
        shifts=page_of(shifts, 25, "roles"),
    )


@blueprint.get("/<int:revision>/tools")
@allow(StaffRole.AUDITOR)
def tools(revision: int) -> str:
    """In full, what the revision's page cuts short: the tools of one source, role or agent."""
    with current_gateway().store.read() as session:
        get_revision(session, revision)
    entry = asked("entry")
    rows = page_of(list(_tools_of(entry, *_sides(revision))), 100)
    return render_template("changes/history/tools.html", revision=revision, entry=entry, rows=rows)


def _sides(revision: int) -> tuple[Snapshot, Snapshot]:
    return past_snapshot(current_gateway(), revision - 1), past_snapshot(current_gateway(), revision)


def _tools_of(entry: str, before: Snapshot, after: Snapshot) -> Iterator[tuple[str, str, Tool | None]]:
    """What happened, to which tool, and that tool as it was then."""
    if split(entry)[0] == "sources":
        for report in reports(before, after):
            if entry == f"sources.{report.source}":
                yield from _tools_read(report, before, after)
        return
    for shift in shifts_between(before, after):
        if entry == shift.entry:
            for word, moved in (("Gained", shift.gained_writes + shift.gained_reads), ("Lost", shift.lost)):
                yield from ((word, tool.name, tool) for tool in moved)


def _tools_read(report: Report, before: Snapshot, after: Snapshot) -> Iterator[tuple[str, str, Tool | None]]:
    moved = [(word, name) for word, names in report.movements() for name in names]
    yield from ((word, name, after.tools.get(name) or before.tools.get(name)) for word, name in moved)
    yield from (("Skipped", text, None) for text in report.found.skipped)
    yield from (("Note", text, None) for text in report.found.notes)
    told, rest = {name for _, name in moved}, "Unchanged" if report.old else "New"
    yield from ((rest, tool.name, tool) for tool in report.tools if tool.name not in told)


@blueprint.post("/<int:revision>/restore")
def restore(revision: int) -> ResponseReturnValue:
    draft, notes = rollback_draft(current_gateway(), revision, current_staff().name, Via.CONSOLE)
    notes = [*notes, "A rollback lifts no pause, revives no key and leaves users as they are."]
    return review_or_return(draft, url_for(".show", revision=revision), url_for(".index"), notes)
