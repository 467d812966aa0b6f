"""The list of tools, and switching many on or off at once."""

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ...errors import ToolboothError
from ...front import current_gateway
from ...identity.staff import StaffRole
from ...policy.snapshot import Snapshot
from ...policy.tool import Tool
from ..access import allow
from ..changes.drafts import base_of, new_draft
from ..changes.review import review
from ..query import filters_given, page_of
from . import filters
from .lookup import blueprint


@blueprint.get("")
@allow(StaffRole.AUDITOR)
def index() -> str:
    return _page(current_gateway().snapshot())


def _page(snapshot: Snapshot, problem: str = "") -> str:
    given = filters_given(filters.NAMES)
    tools = filters.matching(snapshot, given)
    source = snapshot.discoveries.get(given.get("source", ""))
    resources = {each.resource for each in (source.definitions if source else snapshot.tools)}
    return render_template(
        "tools/index.html",
        snapshot=snapshot,
        given=given,
        tools=page_of(tools),
        switchable=sum(not tool.system for tool in tools),
        resources=sorted(resources | ({given["resource"]} if "resource" in given else set())),
        categories=sorted(_categories(snapshot)),
        methods=list(filters.METHODS),
        states=filters.STATES.items(),
        problem=problem,
    )


def _categories(snapshot: Snapshot) -> set[str]:
    by_resource = (names for each in snapshot.policy.sources.values() for names in each.categories.values())
    by_tool = (tool.config.categories or tool.definition.categories for tool in snapshot.tools)
    return set(snapshot.policy.categories).union(*by_resource, *by_tool)


@blueprint.post("")
def switch() -> ResponseReturnValue:
    """The button is `enable` or `disable`, and its value is `selected`, `matching` or `this`."""
    snapshot, on = current_gateway().snapshot(), "enable" in request.form
    which = request.form.get("enable" if on else "disable")
    selected = filter(None, map(snapshot.tools.get, request.form.getlist("tool") if which else ()))
    chosen = (
        filters.matching(snapshot, filters_given(filters.NAMES)) if which == "matching" else list(selected)
    )
    back = url_for(".index", **filters_given(filters.NAMES), page=request.args.get("page"))
    if which == "this" and chosen:
        back = url_for(".show", name=chosen[0].name)
    draft = new_draft(base_of(request.form))
    for tool in chosen:
        if tool.enabled != on and not tool.system:
            draft.update(snapshot, f"tools.{tool.name}", enabled=_setting(tool, on))
    if not draft.entries:
        state = "enabled already" if on else "disabled already, or locked on"
        flash(
            f"Nothing to change: those tools are {state}." if chosen else "Select some tools first.", "info"
        )
        return redirect(back)
    try:
        return review(draft, back)
    except ToolboothError as error:
        return _page(snapshot, error.message), error.status


def _setting(tool: Tool, on: bool) -> bool | None:
    """A harmless read is left to its default, so that it goes off again if it ever becomes a write."""
    return None if on and not tool.caution else on
