"""Agents and their keys."""

import re
from functools import partial
from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from wtforms import HiddenField, RadioField, SelectChoice, SelectField, StringField
from wtforms.validators import DataRequired

from ...audit.activity import last_calls
from ...clock import parse_duration
from ...errors import ToolboothError
from ...front import asked, current_gateway, public_url
from ...gateway.changes.draft import Draft
from ...identity.keys import (
    DEFAULT_LIFE,
    KeyOptions,
    count_keys,
    create_key,
    fault_of,
    find_key,
    is_working,
    keys_where,
    revoke_key,
)
from ...identity.staff import StaffRole
from ...identity.tokens import digest_of
from ...identity.users import existing_user
from ...policy.decision import granted
from ...policy.snapshot import Snapshot
from ...store.models.access import Key
from ...wording import existing
from ..access import allow, current_staff
from ..changes.drafts import base_of, edit_of, new_draft
from ..changes.review import review, review_or_return, save
from ..forms import PageForm, errors_on, form_page, stripped
from ..query import page_from, page_of
from ..reach import Reach
from .snippets import snippets

blueprint = Blueprint("agents", __name__, url_prefix="/agents")
blueprint.add_app_template_global(fault_of)


class AgentForm(PageForm):
    base = HiddenField()
    role = SelectField("Role", [DataRequired("Choose a role.")], validate_choice=False)
    description = StringField("Description", filters=[stripped], description="Approvers see this.")

    def __init__(self, snapshot: Snapshot, **options: Any) -> None:
        super().__init__(base=snapshot.revision, **options)
        roles = [SelectChoice(name, name) for name in sorted(snapshot.policy.roles)]
        self.role.choices = [SelectChoice("", "Choose…"), *roles]

    def draft(self, snapshot: Snapshot, name: str, base: int | None = None) -> Draft:
        return edit_of(
            snapshot, f"agents.{name}", base, role=self.role.data, description=self.description.data
        )


class NewAgentForm(AgentForm):
    name = StringField("Name", [DataRequired("Give it a name.")], filters=[stripped])


class KeyForm(PageForm):
    acts_for = RadioField(
        "Acts for",
        choices=[
            SelectChoice("nobody", "Nobody: the role alone decides"),
            SelectChoice("anyone", "The user named in X-On-Behalf-Of"),
            SelectChoice("user", "One user"),
        ],
        default="nobody",
    )
    user = StringField("User", filters=[stripped])
    scopes = StringField("Scopes")
    accounts = StringField(
        "Accounts", description="Separated by commas. Leave it empty if you have no tenants."
    )
    expires = StringField(
        "Expires in", default=f"{DEFAULT_LIFE.days} days", description="Like 12h, 90 days or 1y."
    )


@blueprint.route("", methods=["GET", "POST"])
@allow(StaffRole.AUDITOR)
def index() -> ResponseReturnValue:
    gateway = current_gateway()
    snapshot = gateway.snapshot()
    form = NewAgentForm(snapshot, role=request.args.get("role"))
    if form.validate_on_submit():
        name = form.name.data or ""
        with errors_on(form, at=("agents", name)):
            if name in snapshot.policy.agents:
                raise ToolboothError("There is an agent of that name already.", field="name")
            save(form.draft(snapshot, name), f"Added {name}. Now make it a key.")
            return redirect(url_for(".show", name=name))
    wanted, role = asked("q").lower(), request.args.get("role")
    names = page_of(
        [
            name
            for name, agent in sorted(snapshot.policy.agents.items())
            if wanted in f"{name} {agent.description}".lower() and role in (None, "", agent.role)
        ]
    )
    return form_page(
        "agents/index.html",
        form,
        policy=snapshot.policy,
        names=names,
        keys=count_keys(gateway.store, is_working()),
        last_calls=last_calls(gateway.store, names.rows),
    )


@blueprint.get("/<name>")
@allow(StaffRole.AUDITOR)
def show(name: str) -> str:
    return _page(_snapshot_with(name), name)


@blueprint.post("/<name>")
def edit(name: str) -> ResponseReturnValue:
    snapshot = _snapshot_with(name)
    form = AgentForm(snapshot)
    if form.validate_on_submit():
        with errors_on(form, at=("agents", name)):
            return review(form.draft(snapshot, name, base_of(request.form)), url_for(".show", name=name))
    return _page(snapshot, name, form=form), 400


@blueprint.post("/<name>/pause")
def pause(name: str) -> ResponseReturnValue:
    return _set_paused(name, f"{name} is paused, and can call nothing.", paused=True)


@blueprint.post("/<name>/resume")
def resume(name: str) -> ResponseReturnValue:
    return _set_paused(name, f"{name} is no longer paused.", paused=False)


def _set_paused(name: str, message: str, *, paused: bool) -> ResponseReturnValue:
    draft = edit_of(_snapshot_with(name), f"agents.{name}", paused=paused)
    draft.comment = f"{'Pause' if paused else 'Resume'} {name}"
    save(draft, message)
    return redirect(url_for(".index") if "from_list" in request.form else url_for(".show", name=name))


@blueprint.post("/<name>/remove")
def remove(name: str) -> ResponseReturnValue:
    draft = new_draft(_snapshot_with(name).revision, entries={f"agents.{name}": None})
    return review_or_return(draft, url_for(".show", name=name), url_for(".index"))


@blueprint.post("/<name>/keys")
def make_key(name: str) -> ResponseReturnValue:
    """The secret is in this answer and nowhere else, which is why it is not a redirect."""
    gateway, snapshot, form = current_gateway(), _snapshot_with(name), KeyForm()
    if form.validate_on_submit():
        with errors_on(form):
            secret = create_key(gateway.store, gateway.log, name, _key_options(form), current_staff().name)
            key = find_key(gateway.store, digest_of(secret))
            assert key
            shown = snippets(public_url(), secret, key)
            return render_template("agents/key.html", name=name, key=key, secret=secret, snippets=shown)
    return _page(snapshot, name, key_form=form), 400


@blueprint.post("/<name>/keys/<prefix>/revoke")
def revoke(name: str, prefix: str) -> ResponseReturnValue:
    gateway = current_gateway()
    _snapshot_with(name)
    if not keys_where(gateway.store, Key.agent == name, Key.prefix == prefix):
        raise ToolboothError(f"Agent {name} has no such key.", "not_found")
    revoke_key(gateway.store, gateway.log, prefix, current_staff().name)
    flash(f"Key {prefix} no longer works.")
    return redirect(url_for(".show", name=name))


def _key_options(form: KeyForm) -> KeyOptions:
    user = form.user.data or None
    if (form.acts_for.data == "user") != bool(user):
        raise ToolboothError("Choose “One user” and name them, or do neither.", field="user")
    field = "user"
    try:
        if user:
            existing_user(current_gateway().store, user)
        field = "expires"
        life = parse_duration(form.expires.data or "")
    except ToolboothError as error:
        raise ToolboothError(error.message, field=field) from None
    scopes = re.findall(r"[^\s,]+", form.scopes.data or "")
    accounts = [each for each in (form.accounts.data or "").split(",") if each.strip()]
    return KeyOptions(scopes, accounts, user, form.acts_for.data == "anyone", life)


def _snapshot_with(name: str) -> Snapshot:
    snapshot = current_gateway().snapshot()
    existing("agent", name, snapshot.policy.agents)
    return snapshot


def _page(
    snapshot: Snapshot, name: str, form: AgentForm | None = None, key_form: KeyForm | None = None
) -> str:
    store, agent = current_gateway().store, snapshot.policy.agents[name]
    tools = [tool for tool in granted(snapshot, agent.role) if not tool.built_in]
    return render_template(
        "agents/show.html",
        name=name,
        agent=agent,
        form=form or AgentForm(snapshot, formdata=None, obj=agent),
        key_form=key_form or KeyForm(formdata=None),
        keys=page_from(
            count_keys(store, Key.agent == name)[name], partial(keys_where, store, Key.agent == name)
        ),
        reach=Reach.of(tools),
        scopes=sorted({tool.scope for tool in tools if tool.scope}),
        last_call=last_calls(store, [name]).get(name),
    )
