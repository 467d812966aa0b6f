"""Roles: the list, the editor, and what each has really used."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ...errors import ToolboothError
from ...front import asked, current_gateway
from ...identity.staff import StaffRole
from ...policy.advice import anatomy, tightened, unused
from ...policy.decision import granted
from ...policy.document import Role
from ...policy.entries import split
from ...policy.problems import InvalidPolicy, validated
from ...wording import existing
from ..access import allow
from ..changes.drafts import base_of, new_draft, posted_parcel
from ..changes.review import WINDOWS, chosen_days, refused, review, review_or_return
from ..forms import errors_on, stripped
from ..query import page_of
from .form import RoleForm
from .preview import preview_of
from .usage import usage_of

# No role's name starts with a hyphen, so `/roles/-/…` is free.
blueprint = Blueprint("roles", __name__, url_prefix="/roles")

PAGE_SIZE = 25
_UNNAMED = "_new"  # Stands in while a new role is previewed.


@blueprint.get("")
@allow(StaffRole.AUDITOR)
def index() -> str:
    snapshot, query = current_gateway().snapshot(), asked("q").lower()
    found = [
        name for name, role in snapshot.policy.roles.items() if query in f"{name} {role.description}".lower()
    ]
    page, rows = page_of(sorted(found, key=str.lower), PAGE_SIZE), []
    for name in page.rows:
        tools = [tool for tool in granted(snapshot, name) if not tool.system]
        rows.append((name, len(tools), sum(not tool.method.is_read for tool in tools)))
    return render_template("roles/index.html", snapshot=snapshot, rows=rows, page=page)


@blueprint.route("/-/new", methods=["GET", "POST"])
def new() -> ResponseReturnValue:
    if request.method == "POST":
        return _submitted(None)
    revision, like = current_gateway().snapshot().revision, request.args.get("like")
    name, role = (f"{like}-copy", _saved(like)) if like else ("", Role())
    return _editor(RoleForm.showing(name, role, revision), None)


@blueprint.route("/<name>", methods=["GET", "POST"])
@allow(StaffRole.AUDITOR)
def edit(name: str) -> ResponseReturnValue:
    if request.method == "POST":
        return _submitted(name)
    revision = current_gateway().snapshot().revision  # Read first: too old a base is safe, too new is not.
    return _editor(RoleForm.showing(name, _saved(name), revision), name)


@blueprint.post("/-/resume")
def resume() -> str:
    """From the review back to the editor."""
    draft = posted_parcel().draft
    entries = [(*split(entry), fields) for entry, fields in draft.entries.items()]
    match [each for each in entries if each[0] == "roles"]:
        case [(_, name, dict(fields))]:
            form = RoleForm.showing(name, validated(Role, fields), draft.base)
            return _editor(form, name if name in current_gateway().snapshot().policy.roles else None)
    raise ToolboothError("This draft is not of one role.")


@blueprint.post("/-/preview")
def preview() -> str:
    name = request.args.get("name")
    return render_template("roles/preview.html", **_previewed(RoleForm(), name))


def _saved(name: str) -> Role:
    return existing("role", name, current_gateway().snapshot().policy.roles)


def _previewed(form: RoleForm, name: str | None) -> dict[str, object]:
    return {"form": form, "name": name, "preview": preview_of(form, name or _UNNAMED)}


def _editor(form: RoleForm, name: str | None) -> str:
    """`name` is None for a role that does not exist yet."""
    return render_template("roles/edit.html", snapshot=current_gateway().snapshot(), **_previewed(form, name))


def _submitted(saved_as: str | None) -> ResponseReturnValue:
    form, roles = RoleForm(), current_gateway().snapshot().policy.roles
    if button := request.form.get("resize"):
        return _editor(form.resized(button), saved_as)
    if "refresh" in request.form:
        return _editor(form, saved_as)
    name = saved_as or stripped(form.name.data)
    if not saved_as and (not name or name in roles):
        form.name.errors = [f"There is a role {name} already." if name else "Give the role a name."]
        return _editor(form, None), 400
    with errors_on(form, at=("roles", name)):
        try:
            entry = form.entry(("roles", name), roles.get(name) or Role())
            draft = new_draft(base_of(request.form), entries={f"roles.{name}": entry})
            back = url_for(".edit", name=name) if name in roles else url_for(".index")
            return review(draft, back, resume=url_for(".resume"))
        except InvalidPolicy as error:
            raise InvalidPolicy([each for each in error.problems if not form.place_on_rule(each)]) from None
    return _editor(form, saved_as), 400


@blueprint.post("/<name>/remove")
def remove(name: str) -> ResponseReturnValue:
    snapshot = current_gateway().snapshot()
    _saved(name)
    here = url_for(".edit", name=name)
    if agents := snapshot.agents_of(name):
        return refused(f"Give these agents another role first: {', '.join(agents)}.", here)
    draft = new_draft(snapshot.revision, entries={f"roles.{name}": None})
    return review_or_return(draft, here, url_for(".index"))


@blueprint.get("/<name>/usage")
@allow(StaffRole.AUDITOR)
def usage(name: str) -> str:
    snapshot, days, role = current_gateway().snapshot(), chosen_days(), _saved(name)
    found = usage_of(snapshot, name, days)
    tighter = tightened(snapshot, name, found.used.keys())
    return render_template(
        "roles/usage.html",
        snapshot=snapshot,
        name=name,
        days=days,
        windows=WINDOWS,
        usage=found,
        tools=[tool for tool in granted(snapshot, name) if not tool.system],
        unused=unused(snapshot, name, found.used.keys()),
        faulty=[each for each in anatomy(snapshot, name).patterns if each.fault],
        can_tighten=found.used and tighter["allowed_tools"] != role.allowed_tools,
    )


@blueprint.post("/<name>/tighten")
def tighten(name: str) -> ResponseReturnValue:
    snapshot, days = current_gateway().snapshot(), chosen_days()
    _saved(name)
    if not (used := usage_of(snapshot, name, days).used):
        return redirect(url_for(".usage", name=name, days=days))
    draft = new_draft(snapshot.revision, comment=f"Keep only what {name} used in {days} days")
    draft.update(snapshot, f"roles.{name}", **tightened(snapshot, name, used.keys()))
    note = (
        "Tools that are needed only now and then, as at the end of a year, may not have shown in this time."
    )
    try:
        return review(draft, url_for(".edit", name=name), [note], url_for(".resume"))
    except InvalidPolicy as error:
        return refused(error.message, url_for(".usage", name=name, days=days))
