"""Who may open which view. A view is for admins only, unless it is marked:

    @blueprint.get("/log")
    @allow(StaffRole.AUDITOR)
    def index() -> str: ...

Whatever the mark, an auditor's request that could change something is refused, except on `own_profile` views.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from flask import Flask, current_app, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, UserMixin, current_user
from flask_wtf.csrf import validate_csrf
from wtforms import ValidationError

from ..errors import ToolboothError
from ..front import current_gateway
from ..identity import sessions
from ..identity.staff import Staff, StaffRole
from .query import url_with

View = TypeVar("View", bound=Callable[..., object])

_READING = ("GET", "HEAD", "OPTIONS")
_UPLOADS = "/sources"


@dataclass(frozen=True)
class Access:
    readers: frozenset[StaffRole]
    writers: frozenset[StaffRole]
    is_public: bool = False

    def __call__(self, view: View) -> View:
        view.access = self  # type: ignore[attr-defined]
        return view

    def admits(self, staff: Staff | None, method: str) -> bool:
        roles = self.readers if method in _READING else self.writers
        return self.is_public or (staff is not None and staff.role in roles)


def allow(*roles: StaffRole) -> Access:
    admitted = frozenset({StaffRole.ADMIN, *roles})
    return Access(admitted, admitted - {StaffRole.AUDITOR})


public = Access(frozenset(), frozenset(), is_public=True)
own_profile = Access(frozenset(StaffRole), frozenset(StaffRole))
_ADMINS = allow()


def access_of(view: Callable[..., object]) -> Access:
    return getattr(view, "access", _ADMINS)


class SignedIn(UserMixin):  # type: ignore[misc]
    """Flask-Login's user. Its id names a session on the server, so a copied cookie ends with that."""

    def __init__(self, secret: str, staff: Staff) -> None:
        self.id, self.staff = secret, staff


def register(app: Flask) -> None:
    manager = LoginManager()
    manager.session_protection = None
    manager.user_loader(_resume)
    # init_app() would add a hook for "remember me", which we do not offer, to every agent's request.
    app.login_manager = manager  # type: ignore[attr-defined]
    app.config["REMEMBER_COOKIE_NAME"] = ";"  # No cookie can have this name, so none is taken for one.
    app.config["WTF_CSRF_TIME_LIMIT"] = None  # A form lasts as long as its session.


def _resume(secret: str) -> SignedIn | None:
    staff = sessions.resume(current_gateway().store, secret, active=fragment_cause() != "timer")
    return SignedIn(secret, staff) if staff else None


def viewer() -> Staff | None:
    return getattr(current_user, "staff", None)


def current_staff() -> Staff:
    """For views that are not public."""
    staff = viewer()
    assert staff is not None
    return staff


def may_open(endpoint: str, method: str = "GET") -> bool:
    view = current_app.view_functions.get(endpoint)
    return view is not None and access_of(view).admits(viewer(), method)


def fragment_cause() -> str | None:
    """`timer` or `change` if live.js is asking for part of a page."""
    return request.headers.get("X-Fragment")


def guard() -> ResponseReturnValue | None:
    staff = viewer()
    if not may_open(request.endpoint or "", request.method):
        if staff:
            raise ToolboothError(f"This is not open to an {staff.role}. Ask an admin.", "forbidden")
        if fragment_cause():
            raise ToolboothError("Your session has ended. Sign in again.", "unauthenticated")
        comes_back = request.method == "GET" and request.path != "/"
        return redirect(url_for("sign_in.index", next=url_with() if comes_back else None))
    if request.method not in _READING:
        _limit_body(staff)
        _check_csrf()
        # Flask-WTF would hand a file or any JSON value to a field that expects text.
        if request.is_json or (request.files and not request.path.startswith(_UPLOADS)):
            raise ToolboothError("This page takes a form with text only.")
    return None


def _limit_body(staff: Staff | None) -> None:
    settings = current_gateway().settings
    limit = int(settings.max_request_size)
    if staff and staff.role == StaffRole.ADMIN:  # Room for an uploaded description beside the rest of a form.
        g.body_limit = "max_description_size"
        limit += settings.max_description_size
        request.max_form_parts = 2 * settings.max_operations
    request.max_content_length = request.max_form_memory_size = limit
    # Granian ends a broken stream as it does a whole one, so only a form's declared length is believed.
    request.environ.pop("wsgi.input_terminated", None)


def _check_csrf() -> None:
    try:
        validate_csrf(request.form.get("csrf_token") or request.headers.get("X-CSRFToken"))
    except ValidationError:
        message = (
            "This form is out of date, or came from another site. Go back, reload the page and try again."
        )
        raise ToolboothError(message) from None
    g.csrf_valid = True  # Tells Flask-WTF's forms not to check again.
