"""Who may sign in, and as what."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from wtforms import RadioField, SelectChoice, StringField
from wtforms.validators import InputRequired

from ...front import current_gateway
from ...identity import sessions, staff, totp
from ...identity.staff import Staff, StaffRole
from ..access import current_staff
from ..forms import PageForm, errors_on, form_page
from .profile import credentials_of
from .sign_in import NewPasswordForm

blueprint = Blueprint("staff", __name__, url_prefix="/staff")

_ROLES = [
    SelectChoice(StaffRole.APPROVER, "Approver: approves or rejects held writes"),
    SelectChoice(StaffRole.AUDITOR, "Auditor: reads the policy and the log, and changes nothing"),
    SelectChoice(StaffRole.ADMIN, "Admin: does everything"),
]


class RoleForm(PageForm):
    role = RadioField("Role", [InputRequired("Choose a role.")], choices=_ROLES)


class NewStaffForm(RoleForm, NewPasswordForm):
    name = StringField(
        "Name", [InputRequired()], description="What they sign in with, and what the log shows."
    )


@blueprint.route("", methods=["GET", "POST"])
def index() -> ResponseReturnValue:
    gateway, form = current_gateway(), NewStaffForm()
    if form.validate_on_submit():
        with errors_on(form):
            name, role, author = form.name.data or "", StaffRole(form.role.data), current_staff().name
            added = staff.add_staff(gateway.store, gateway.log, name, role, form.password.data or "", author)
            flash(f"Added {added.name} as {role}.")
            return redirect(url_for(".index"))
    return form_page("staff/members/index.html", form, members=staff.all_staff(gateway.store))


@blueprint.get("/<name>")
def show(name: str) -> ResponseReturnValue:
    return _page(_member(name))


def _page(
    member: Staff, role_form: RoleForm | None = None, password_form: NewPasswordForm | None = None
) -> str:
    return render_template(
        "staff/members/show.html",
        role_form=role_form or RoleForm(formdata=None, role=member.role),
        password_form=password_form or NewPasswordForm(formdata=None),
        **credentials_of(member),
    )


@blueprint.post("/<name>/role")
def set_role(name: str) -> ResponseReturnValue:
    gateway, member, form = current_gateway(), _member(name), RoleForm()
    if form.validate_on_submit():
        with errors_on(form, "role"):
            staff.set_role(gateway.store, gateway.log, name, StaffRole(form.role.data), current_staff().name)
            return _done(member, f"{member.name} is an {form.role.data}.")
    return _page(member, role_form=form), 400


@blueprint.post("/<name>/password")
def set_password(name: str) -> ResponseReturnValue:
    gateway, member, form = current_gateway(), _member(name), NewPasswordForm()
    if member.name == current_staff().name:  # That page asks for the current password.
        return redirect(url_for("profile.password"))
    if form.validate_on_submit():
        with errors_on(form):
            password = form.password.data or ""
            staff.set_password(gateway.store, gateway.log, name, password, current_staff().name)
            return _done(member, "The password is changed, and their sessions have ended.")
    return _page(member, password_form=form), 400


@blueprint.post("/<name>/two-step/reset")
def reset_two_step(name: str) -> ResponseReturnValue:
    gateway, member = current_gateway(), _member(name)
    if member.name == current_staff().name:
        return redirect(url_for("profile.two_step"))
    totp.disable(gateway.store, gateway.log, name, current_staff().name)
    return _done(member, "Two-step sign-in is off.")


@blueprint.post("/<name>/sessions/<digest>/end")
def end_session(name: str, digest: str) -> ResponseReturnValue:
    gateway, member = current_gateway(), _member(name)
    sessions.end(gateway.store, gateway.log, member.name, digest, current_staff().name)
    return _done(member, "The session has ended.")


@blueprint.post("/<name>/tokens/<prefix>/revoke")
def revoke_token(name: str, prefix: str) -> ResponseReturnValue:
    gateway, member = current_gateway(), _member(name)
    staff.revoke_token(gateway.store, gateway.log, prefix, current_staff().name)
    return _done(member, "The token no longer works.")


@blueprint.post("/<name>/remove")
def remove(name: str) -> ResponseReturnValue:
    gateway = current_gateway()
    staff.remove_staff(gateway.store, gateway.log, name, current_staff().name)
    flash(f"Removed {name}.")
    return redirect(url_for(".index"))


def _member(name: str) -> Staff:
    with current_gateway().store.read() as session:
        return staff.named(session, name)


def _done(member: Staff, message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(".show", name=member.name))
