"""Links, tabs and the sidebar. They lead only to what the viewer may open."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from flask import g, request, url_for
from markupsafe import Markup, escape

from ..front import current_gateway
from .access import may_open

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
_ENTRY_PAGES = {
    "roles": "roles.edit",
    "agents": "agents.show",
    "sources": "sources.show",
    "tools": "tools.show",
}


class Place(NamedTuple):
    label: str
    url: str
    is_current: bool
    icon: str


class Tab(NamedTuple):
    label: str
    url: str
    is_current: bool
    figure: int | None


def link(text: object, endpoint: str, /, **values: Any) -> Markup:
    """A link if the viewer may follow it, and otherwise just the text."""
    if not may_open(endpoint):
        return escape(text)
    return Markup('<a href="{}">{}</a>').format(url_for(endpoint, **values), text)


def entry_page(section: str, name: str) -> str | None:
    """The endpoint that shows a role, agent, source or tool, unless it exists no more."""
    if section not in _ENTRY_PAGES:
        return None
    if "snapshot" not in g:
        g.snapshot = current_gateway().snapshot()
    exists = g.snapshot.tools.get(name) if section == "tools" else name in getattr(g.snapshot.policy, section)
    return _ENTRY_PAGES[section] if exists else None


def sidebar(section: str | None) -> list[Place]:
    places = []
    for label, symbol, pages in _SIDEBAR:
        if first := next((page for page in pages if may_open(f"{page}.index")), None):
            places.append(Place(label, url_for(f"{first}.index"), section in pages, symbol))
    return places


def tabs_to(pages: Iterable[tuple[Any, ...]], **values: Any) -> list[Tab]:
    """Each page is (label, endpoint), with an optional count. One whose endpoint is None is left out."""
    return [
        Tab(label, url_for(endpoint, **values), request.endpoint == endpoint, next(iter(count), 0) or None)
        for label, endpoint, *count in pages
        if endpoint and may_open(endpoint)
    ]


def settings_tabs() -> list[Tab]:
    return [
        Tab(label, url_for(f"{page}.index"), request.blueprint == page, None)
        for label, page in _SETTINGS.items()
        if may_open(f"{page}.index")
    ]
