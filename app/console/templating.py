"""What every template can use without importing it. macros.html describes the kit."""

import re
from functools import cache

from flask import Flask
from flask_wtf.csrf import generate_csrf
from markupsafe import Markup
from werkzeug.local import LocalProxy

from ..front import current_gateway
from ..wording import plural
from .access import fragment_cause, may_open, viewer
from .browser import BOOTSTRAP
from .formats import as_json, byte_size, relative, thousands, utc, visible
from .navigation import entry_page, link, settings_tabs, sidebar, tabs_to
from .query import url_with


def register(app: Flask) -> None:
    environment = app.jinja_env
    environment.trim_blocks = environment.lstrip_blocks = True
    for function in (
        *(link, entry_page, url_with, sidebar, settings_tabs, tabs_to),
        *(icon, may_open, viewer, fragment_cause),
    ):
        app.add_template_global(function)
    for filter_ in (thousands, plural, byte_size, utc, relative, as_json, visible):
        app.add_template_filter(filter_)
    environment.globals.update(
        ui=LocalProxy(lambda: environment.get_template("macros.html").module),
        csrf_token=generate_csrf,
        current_gateway=current_gateway,
    )


@cache
def icon(name: str) -> Markup:
    """One of Bootstrap's icons, inline, because the whole sprite is a megabyte."""
    sprite = (BOOTSTRAP / "icons/bootstrap-icons.svg").read_text("utf-8")
    (drawing,) = re.findall(rf'id="{re.escape(name)}"[^>]*>(.*?)</symbol>', sprite)
    return Markup(f'<svg class="icon" viewBox="0 0 16 16" aria-hidden="true">{drawing}</svg>')
