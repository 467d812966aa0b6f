"""Your own password, second step, sessions and tokens."""

import base64

from flask import Blueprint, flash, redirect, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from wtforms import PasswordField, StringField
from wtforms.validators import InputRequired

from ...clock import parse_duration
from ...errors import ToolboothError
from ...front import current_gateway
from ...identity import sessions, staff, totp
from ...identity.tokens import digest_of
from ..access import current_staff, own_profile
from ..forms import PageForm, errors_on, form_page
from .sign_in import CodeForm, NewPasswordForm, let_in, visitor

blueprint = Blueprint("profile", __name__, url_prefix="/profile")

# In order, because each browser and system also claims to be those after it.
_MARKS = (
    {"Edg": "Edge", "Firefox": "Firefox", "Chrome": "Chrome", "CriOS": "Chrome", "Safari": "Safari"},
    {"Android": "Android", "like Mac": "iOS", "Mac": "macOS", "Windows": "Windows", "Linux": "Linux"},
)


class ProofForm(PageForm):
    """An unattended browser must not be enough to change how its owner signs in."""

    current = PasswordField(
        "Current password", [InputRequired()], render_kw={"autocomplete": "current-password"}
    )

    def is_proven(self) -> bool:
        if not self.validate_on_submit():
            return False
        gateway, name = current_gateway(), current_staff().name
        try:
            sessions.check_password(gateway.store, gateway.log, name, self.current.data or "", visitor())
        except ToolboothError as error:
            self.current.errors = ["That is not your password." if error.status == 401 else error.message]
        return not self.errors


class PasswordForm(ProofForm, NewPasswordForm):
    pass


class TotpForm(ProofForm, CodeForm):
    pass


class TokenForm(PageForm):
    expires = StringField(
        "Expires in", [InputRequired()], default="90 days", description="Like 12h, 90 days or 1y."
    )


@blueprint.route("", methods=["GET", "POST"])
@own_profile
def index() -> ResponseReturnValue:
    gateway, me, form, secret = current_gateway(), current_staff(), TokenForm(), None
    if form.validate_on_submit():
        with errors_on(form, "expires"):
            life = parse_duration(form.expires.data or "")
            secret = staff.create_token(gateway.store, gateway.log, me.name, me.name, life)
    return form_page("staff/profile/index.html", form, secret=secret, **credentials_of(me))


@blueprint.app_template_filter()
def browser_name(user_agent: str) -> str:
    browser, system = (next((names[mark] for mark in names if mark in user_agent), "") for names in _MARKS)
    return f"{browser} on {system}" if browser and system else user_agent


def credentials_of(member: staff.Staff) -> dict[str, object]:
    """What staff/credentials.html shows."""
    store = current_gateway().store
    return {
        "member": member,
        "sessions": sessions.sessions_of(store, member.name),
        "this_session": digest_of(current_user.id),
        "tokens": staff.tokens_of(store, member.name),
    }


@blueprint.route("/password", methods=["GET", "POST"])
@own_profile
def password() -> ResponseReturnValue:
    gateway, name, form = current_gateway(), _local_name(), PasswordForm()
    if form.is_proven():
        with errors_on(form):
            changed = staff.set_password(gateway.store, gateway.log, name, form.password.data or "", name)
            response = let_in(changed, url_for(".index"))
            flash("Your password is changed, and your other sessions have ended.")
            return response
    return form_page("staff/profile/password.html", form)


@blueprint.route("/two-step", methods=["GET", "POST"])
@own_profile
def two_step() -> ResponseReturnValue:
    return _turn_off() if current_staff().totp_secret else _turn_on()


def _turn_on() -> ResponseReturnValue:
    import segno

    gateway, name, form = current_gateway(), _local_name(), TotpForm()
    vault = gateway.store.vault
    secret = vault.unseal(session.setdefault("new_totp", vault.seal(totp.new_secret())))
    if form.is_proven():
        with errors_on(form):
            totp.enable(gateway.store, gateway.log, name, secret, form.code.data or "")
            del session["new_totp"]
            flash("Two-step sign-in is on.")
            return redirect(url_for(".index"))
    picture = segno.make(totp.provisioning_uri(secret, name)).svg_data_uri(light="#fff", omitsize=True)
    key = base64.b32encode(secret).decode()
    return form_page("staff/profile/two_step.html", form, picture=picture, key=key)


def _turn_off() -> ResponseReturnValue:
    gateway, name, form = current_gateway(), _local_name(), ProofForm()
    if form.is_proven():
        totp.disable(gateway.store, gateway.log, name, name)
        flash("Two-step sign-in is off.")
        return redirect(url_for(".index"))
    return form_page("staff/profile/two_step.html", form)


@blueprint.post("/sessions/<digest>/end")
@own_profile
def end_session(digest: str) -> ResponseReturnValue:
    gateway, name = current_gateway(), current_staff().name
    sessions.end(gateway.store, gateway.log, name, digest, name)
    flash("The session has ended.")
    return redirect(url_for(".index"))


@blueprint.post("/tokens/<prefix>/revoke")
@own_profile
def revoke_token(prefix: str) -> ResponseReturnValue:
    gateway, name = current_gateway(), current_staff().name
    if prefix not in [token.prefix for token in staff.tokens_of(gateway.store, name)]:
        raise ToolboothError("You have no such token.", "not_found")
    staff.revoke_token(gateway.store, gateway.log, prefix, name)
    flash(f"Revoked {prefix}.")
    return redirect(url_for(".index"))


def _local_name() -> str:
    if current_staff().subject:
        raise ToolboothError("You use single sign-on, so your identity provider looks after this.")
    return current_staff().name
