"""Every revision of the policy, and the way back to one."""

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
from ...policy.impact import impact
from ...store.models.policy import Revision
from ...store.revisions import get_revision
from ..access import allow, current_staff
from ..paging import page_of
from .differences import reports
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
        page = page_of(range(total), PAGE_SIZE)
        newest = select(Revision.id).where(*wanted).order_by(Revision.id.desc())
        steps = _steps(
            session,
            list(session.scalars(newest.offset((page.number - 1) * PAGE_SIZE).limit(PAGE_SIZE))),
            entry,
        )
    current = gateway.snapshot().revision
    return render_template("history/index.html", steps=steps, current=current, entry=entry, page=page)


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
    gateway = current_gateway()
    current = gateway.snapshot()
    with gateway.store.read() as session:
        (step,) = _steps(session, [get_revision(session, revision).id])
    after, before = (past_snapshot(gateway, number) for number in (revision, revision - 1))
    return render_template(
        "history/show.html",
        step=step,
        current=current.revision,
        after=after,
        reports=reports(before, after),
        shifts=impact(before, after),
    )


@blueprint.post("/<int:revision>/restore")
def restore(revision: int) -> ResponseReturnValue:
    draft, notes = rollback_draft(current_gateway(), revision, current_staff().name, Via.CONSOLE)
    notes = [*notes, "A rollback lifts no pause, revives no key and leaves users as they are."]
    return review_or_return(draft, url_for(".show", revision=revision), url_for(".index"), notes)
