"""Which role reaches what: by resource, and by tool."""

from collections import defaultdict
from collections.abc import Callable

from flask import Blueprint, render_template, request

from ...front import asked, current_gateway
from ...identity.staff import StaffRole
from ...policy.caller import Caller
from ...policy.decision import ROLE_CHECKS, Decision, decide
from ...policy.patterns import matches
from ...policy.snapshot import Snapshot
from ...policy.tool import Tool
from ...tools.methods import READS, Method
from ..access import allow
from ..query import page_of
from ..reach import Reach

blueprint = Blueprint("matrix", __name__, url_prefix="/matrix")

ROWS, COLUMNS = 30, 6
KINDS = {"reads": READS, "writes": set(Method) - READS - {Method.DELETE}, "deletes": {Method.DELETE}}


@blueprint.get("")
@allow(StaffRole.AUDITOR)
def index() -> str:
    snapshot = current_gateway().snapshot()
    names = [role for role in sorted(snapshot.policy.roles) if asked("role") in ("", role)]
    roles = page_of(names, COLUMNS, "roles")
    tools, grants = _wanted_tools(snapshot), [_grants(snapshot, role) for role in roles.rows]
    if request.args.get("show") == "granted":
        tools = [tool for tool in tools if any(each(tool) for each in grants)]
    shown = {"snapshot": snapshot, "roles": roles, "kinds": KINDS}
    if request.args.get("resource"):
        rows = page_of(tools, ROWS)
        decisions = [[_decision(snapshot, role, tool) for role in roles.rows] for tool in rows.rows]
        return render_template("roles/matrix.html", rows=rows, cells=decisions, **shown)
    resources = defaultdict(list)
    for tool in tools:
        resources[_resource(tool)].append(tool)
    groups = page_of(list(resources.items()), ROWS)
    reaches = [[Reach.of(filter(each, theirs)) for each in grants] for _, theirs in groups.rows]
    return render_template("roles/matrix.html", rows=groups, cells=reaches, **shown)


def _decision(snapshot: Snapshot, role: str, tool: Tool) -> Decision:
    return decide(snapshot, Caller(role), tool, ROLE_CHECKS)


def _grants(snapshot: Snapshot, role: str) -> Callable[[Tool], bool]:
    """Like `granted`, which would decide on every tool where a page needs a few."""
    caller, near = Caller(role), snapshot.role(role).allowed
    return lambda tool: (
        (tool.key in near or tool.system) and decide(snapshot, caller, tool, ROLE_CHECKS).allowed
    )


def _resource(tool: Tool) -> str:
    return tool.source if tool.resource == tool.source else f"{tool.source}.{tool.resource}"


def _wanted_tools(snapshot: Snapshot) -> list[Tool]:
    text, source, resource, kind = map(asked, ("q", "source", "resource", "kind"))
    methods, pattern = KINDS.get(kind, set(Method)), f"*{text.lower()}*"
    return [
        tool
        for tool in snapshot.tools
        if not tool.built_in
        and tool.method in methods
        and source in ("", tool.source)
        and (not resource or resource == _resource(tool))
        and (not text or matches(pattern, tool.key))
    ]
