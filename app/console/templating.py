"""What every template can use without importing it. macros.html describes the kit."""

import re
from functools import cache
from typing import Any, NamedTuple

from flask import Flask, request, url_for
from flask_wtf.csrf import generate_csrf
from markupsafe import Markup, escape
from werkzeug.local import LocalProxy

from .. import __version__
from ..front import current_gateway
from ..wording import plural
from .access import fragment_cause, may_open, viewer
from .browser import BOOTSTRAP, url_with
from .formats import as_json, byte_size, relative, thousands, utc, visible

_SETTINGS = {"Restrictions": "restrictions", "Users": "users", "Staff": "staff"}
_SIDEBAR = (
    ("Overview", "grid-1x2", ["overview"]),
    ("Approvals", "check2-square", ["approvals"]),
    ("Tools", "wrench-adjustable", ["tools"]),
    ("Sources", "plug", ["sources"]),
    ("Roles", "shield-check", ["roles"]),
    ("Agents", "robot", ["agents"]),
    ("Log", "list-ul", ["log"]),
    ("History", "clock-history", ["history"]),
    ("Settings", "sliders", list(_SETTINGS.values())),
)


class Place(NamedTuple):
    label: str
    url: str
    is_current: bool
    icon: str = ""


def register(app: Flask) -> None:
    environment = app.jinja_env
    environment.trim_blocks = environment.lstrip_blocks = True
    for function in (icon, link, may_open, url_with, viewer, sidebar, settings_tabs, fragment_cause):
        app.add_template_global(function)
    for filter_ in (thousands, plural, byte_size, utc, relative, as_json, visible):
        app.add_template_filter(filter_)
    environment.globals.update(
        ui=LocalProxy(lambda: environment.get_template("macros.html").module),
        csrf_token=generate_csrf,
        current_gateway=current_gateway,
        version=__version__,
    )


def link(text: object, endpoint: str, /, **values: Any) -> Markup:
    """A link if the viewer may follow it, and otherwise just the text."""
    if not may_open(endpoint):
        return escape(text)
    return Markup('<a href="{}">{}</a>').format(url_for(endpoint, **values), text)


def sidebar(section: str | None) -> list[Place]:
    places = []
    for label, symbol, pages in _SIDEBAR:
        if first := next((page for page in pages if may_open(f"{page}.index")), None):
            places.append(Place(label, url_for(f"{first}.index"), section in pages, symbol))
    return places


def settings_tabs() -> list[Place]:
    return [
        Place(label, url_for(f"{page}.index"), request.blueprint == page)
        for label, page in _SETTINGS.items()
        if may_open(f"{page}.index")
    ]


@cache
def icon(name: str) -> Markup:
    """One of Bootstrap's icons, inline, because the whole sprite is a megabyte."""
    sprite = (BOOTSTRAP / "icons/bootstrap-icons.svg").read_text("utf-8")
    (drawing,) = re.findall(rf'id="{re.escape(name)}"[^>]*>(.*?)</symbol>', sprite)
    return Markup(f'<svg class="icon" viewBox="0 0 16 16" aria-hidden="true">{drawing}</svg>')
