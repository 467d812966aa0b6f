"""The people whom agents act for. A name may hold any ASCII, `/` and `..` too, so it goes in the query."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import func, select
from wtforms import BooleanField, HiddenField, StringField, TextAreaField
from wtforms.validators import DataRequired

from ..audit.rows import clean
from ..errors import ToolboothError
from ..front import asked, current_gateway, with_cursor
from ..gateway.changes.conflicts import Conflict
from ..identity.staff import StaffRole
from ..identity.users import digest_of, existing_user, find_user, set_credential
from ..policy import patterns
from ..policy.caller import User
from ..policy.tool import Tool
from ..store.models.access import UserRow
from .access import allow, current_staff
from .changes.drafts import new_draft
from .changes.review import review, save
from .forms import PageForm, errors_on, form_page, stripped

blueprint = Blueprint("users", __name__)

PAGE_SIZE = 50


class NewUserForm(PageForm):
    name = StringField(
        "Name",
        [DataRequired("Give their name.")],
        filters=[stripped],
        description="Exactly as agents will send it, such as an id or an email address.",
    )


class UserForm(PageForm):
    seen = HiddenField()  # Users have no revisions, so this is what shows a conflict.
    permissions = TextAreaField(
        "Permissions", description="One a line. * matches anything, as in shop.orders.*"
    )
    superuser = BooleanField(
        "Superuser", description="With a key of their own they need no permissions. Delegation never counts."
    )
    find = StringField("Find a permission or a tool")


@blueprint.route("/users", methods=["GET", "POST"])
@allow(StaffRole.AUDITOR)
def index() -> ResponseReturnValue:
    store, form = current_gateway().store, NewUserForm()
    if form.validate_on_submit():
        name = form.name.data or ""
        with errors_on(form, at=("users", name)):
            if find_user(store, name):
                raise ToolboothError("There is a user of that name already.", field="name")
            save(new_draft(entries={f"users.{name}": {}}), f"Added {name}, with no permissions yet.")
            return redirect(url_for(".show", name=name))
    wanted, after = (clean(asked(field)) for field in ("q", "after"))
    conditions = [UserRow.name.icontains(wanted, autoescape=True)] if wanted else []
    if request.args.get("kind") == "superusers":
        conditions.append(UserRow.superuser.is_(True))
    query = select(UserRow).where(*conditions, UserRow.name > after).order_by(UserRow.name)
    with store.read() as session:
        found = session.scalars(query.limit(PAGE_SIZE + 1)).all()
        total = session.scalar(select(func.count()).select_from(UserRow).where(*conditions))
    users, following = with_cursor(found, PAGE_SIZE, "name")
    return form_page("users/index.html", form, users=users, total=total, after=following)


@blueprint.get("/user")
@allow(StaffRole.AUDITOR)
def show() -> str:
    return _page(_user())


@blueprint.post("/user")
def edit() -> ResponseReturnValue:
    """Only the Save button saves. The others, and typing, draw the page again with what the form holds."""
    user, form = _user(), UserForm()
    if added := request.form.get("add"):
        form.permissions.data = "\n".join(patterns.parse_patterns([form.permissions.data or "", added]))
    if "save" not in request.form:
        return _page(user, form)
    form.validate()
    with errors_on(form, at=("users", user.name)):
        entry = f"users.{user.name}"
        fields = {"permissions": form.permissions.data or "", "superuser": form.superuser.data}
        try:
            save(new_draft(entries={entry: fields}, seen={entry: form.seen.data or ""}))
        except Conflict:
            user = _user()
            form.seen.data, now = _digest(user), ", ".join(user.permissions) or "no permissions"
            raise ToolboothError(
                f"Someone else changed this meanwhile: the user now has {now}, and is "
                f"{'a' if user.superuser else 'no'} superuser. Nothing was saved. Save again to replace that."
            ) from None
        return redirect(url_for(".show", name=user.name))
    return _page(user, form), 400


@blueprint.post("/user/credential")
def credential() -> ResponseReturnValue:
    gateway, user, source = current_gateway(), _user(), request.form.get("source", "")
    value = None if "remove" in request.form else request.form.get("value", "")
    try:
        policy = gateway.snapshot().policy
        set_credential(gateway.store, gateway.log, policy, user.name, source, value, current_staff().name)
    except ToolboothError as error:
        return _page(user, credential_error=error.message), error.status
    flash(f"Their credential for {source} is {'removed' if value is None else 'stored'}.")
    return redirect(url_for(".show", name=user.name))


@blueprint.post("/user/remove")
def remove() -> ResponseReturnValue:
    return review(new_draft(entries={f"users.{_user().name}": None}), url_for(".index"))


def _user() -> User:
    return existing_user(current_gateway().store, request.args.get("name", ""))


def _digest(user: User) -> str:
    return digest_of({"permissions": user.permissions, "superuser": user.superuser})


def _page(user: User, form: UserForm | None = None, **shown: Any) -> str:
    snapshot = current_gateway().snapshot()
    form = form or UserForm(
        formdata=None, seen=_digest(user), permissions="\n".join(user.permissions), superuser=user.superuser
    )
    needed = _by_permission(snapshot.tools)
    names, wanted = sorted(needed), stripped(form.find.data).lower()
    matched = {
        each: patterns.select(each, names) for each in patterns.parse_patterns(form.permissions.data or "")
    }
    held = set().union(*matched.values())
    return render_template(
        "users/show.html",
        user=user,
        form=form,
        reached=[tool for name in names if name in held for tool in needed[name]],
        idle=[pattern for pattern, found in matched.items() if not found],
        offers=[
            needed[name]
            for name in names
            if name not in held and (wanted in name or any(wanted in tool.key for tool in needed[name]))
        ],
        sources=sorted(
            (name, source)
            for name, source in snapshot.policy.sources.items()
            if source.needs_user_credential or name in user.credentials
        ),
        **shown,
    )


def _by_permission(tools: Iterable[Tool]) -> dict[str, list[Tool]]:
    needed = defaultdict(list)
    for tool in tools:
        if tool.enabled and tool.permission:
            needed[tool.permission.lower()].append(tool)
    return needed
