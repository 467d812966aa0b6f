"""Signing in and out, and creating the first admin."""

import re
import secrets
import time

from flask import Blueprint, Response, current_app, flash, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user, login_user
from itsdangerous import BadData, URLSafeSerializer
from wtforms import PasswordField, StringField
from wtforms.validators import EqualTo, InputRequired

from ...front import current_gateway
from ...identity import passwords, sessions
from ...identity.staff import Staff, add_first_admin, check_setup_token
from ...store.models.staff import SetupToken
from ..access import SignedIn, current_staff, own_profile, public, viewer
from ..browser import is_https
from ..forms import PageForm, errors_on, form_page

blueprint = Blueprint("sign_in", __name__)

NAME_INPUT = {"autocomplete": "username", "autocapitalize": "none", "spellcheck": "false"}
CODE_INPUT = {"autocomplete": "one-time-code", "inputmode": "numeric"}
_SECONDS_FOR_CODE = 300
_BROWSER_COOKIE = "toolbooth_browser"


class SignInForm(PageForm):
    name = StringField("Name", [InputRequired()], render_kw=NAME_INPUT)
    password = PasswordField("Password", [InputRequired()], render_kw={"autocomplete": "current-password"})


class CodeForm(PageForm):
    code = StringField("Six-digit code", [InputRequired()], render_kw=CODE_INPUT)


class NewPasswordForm(PageForm):
    password = PasswordField(
        "New password",
        [InputRequired()],
        description=f"At least {passwords.SHORTEST} characters.",
        render_kw={"autocomplete": "new-password"},
    )
    again = PasswordField(
        "New password again",
        [InputRequired(), EqualTo("password", "The two passwords differ.")],
        render_kw={"autocomplete": "new-password"},
    )


class SetupForm(NewPasswordForm):
    name = StringField("Name", [InputRequired()], render_kw=NAME_INPUT)


@blueprint.route("/sign-in", methods=["GET", "POST"])
@public
def index() -> ResponseReturnValue:
    gateway, form, destination = current_gateway(), SignInForm(), request.args.get("next")
    if viewer() and request.method == "GET":
        return redirect(_safe(destination))
    if form.validate_on_submit():
        with errors_on(form):
            name, password = form.name.data or "", form.password.data or ""
            staff = sessions.check_password(gateway.store, gateway.log, name, password, visitor())
            if not staff.totp_secret:
                return let_in(staff, destination)
            session["halfway"] = [staff.name, sessions.password_mark(staff), time.time() + _SECONDS_FOR_CODE]
            return redirect(url_for(".code", next=destination))
    with gateway.store.read() as database:
        is_new = database.get(SetupToken, 1) is not None
    return form_page("staff/sign_in/index.html", form, is_new=is_new)


@blueprint.route("/sign-in/code", methods=["GET", "POST"])
@public
def code() -> ResponseReturnValue:
    gateway, form, destination = current_gateway(), CodeForm(), request.args.get("next")
    name, mark, deadline = session.get("halfway", ("", "", 0))
    if time.time() > deadline:
        return redirect(url_for(".index", next=destination))
    if form.validate_on_submit():
        with errors_on(form):
            staff = sessions.check_code(gateway.store, gateway.log, name, form.code.data or "", visitor())
            if sessions.password_mark(staff) != mark:
                return redirect(url_for(".index", next=destination))
            return let_in(staff, destination)
    return form_page("staff/sign_in/code.html", form)


@blueprint.post("/sign-out")
@own_profile
def sign_out() -> ResponseReturnValue:
    gateway = current_gateway()
    sessions.sign_out(gateway.store, gateway.log, current_staff().name, current_user.id, visitor())
    session.clear()
    flash("You are signed out.")
    return redirect(url_for(".index"))


@blueprint.route("/setup/<token>", methods=["GET", "POST"])
@public
def setup(token: str) -> ResponseReturnValue:
    gateway, form = current_gateway(), SetupForm()
    with gateway.store.read() as database:
        check_setup_token(gateway.store, database, token)
    if form.validate_on_submit():
        with errors_on(form):
            name, password = form.name.data or "", form.password.data or ""
            return let_in(add_first_admin(gateway.store, gateway.log, token, name, password))
    return form_page("staff/sign_in/setup.html", form)


def let_in(staff: Staff, destination: str | None = None) -> Response:
    gateway, arrival = current_gateway(), visitor()
    secret = sessions.start(gateway.store, gateway.log, staff, arrival)
    session.clear()  # Nothing that was planted before signing in, such as a CSRF token, is kept.
    login_user(SignedIn(secret, staff))
    response = current_app.make_response(redirect(_safe(destination)))
    response.set_cookie(
        _BROWSER_COOKIE,
        _browser_signer().dumps([arrival.known_as, sessions.password_mark(staff)]),
        max_age=365 * 86400,
        path=request.script_root or "/",
        secure=is_https(),
        httponly=True,
        samesite="Lax",
    )
    return response


def visitor() -> sessions.Visitor:
    try:
        known_as, knew = _browser_signer().loads(request.cookies.get(_BROWSER_COOKIE, ""))
    except BadData:
        known_as, knew = secrets.token_hex(8), ""
    return sessions.Visitor((request.remote_addr or "")[:64], request.user_agent.string[:300], known_as, knew)


def _browser_signer() -> URLSafeSerializer:
    return URLSafeSerializer(current_gateway().store.vault.derive("known browsers"))


def _safe(destination: str | None) -> str:
    """Only a page of this console. Browsers read `//`, a backslash or a tab as a way to another host."""
    home, path = f"{request.script_root}/", destination or ""
    return path if path.startswith(home) and not re.search(r"^//|[\\\x00-\x1f]|/\.\.", path) else home
