"""Why a caller may or may not use a tool."""

from flask import Blueprint, Response, request

from ..errors import ToolboothError
from ..front import current_gateway, json_response
from ..gateway.admission import stand_in
from ..identity.staff import StaffRole
from ..identity.users import existing_user
from ..policy.caller import Caller
from ..policy.explain import explain, parse_arguments
from .requests import require_staff
from .roles import existing_role

blueprint = Blueprint("api_explain", __name__, url_prefix="/api/v1")


@blueprint.get("/explain")
def show() -> Response:
    require_staff(StaffRole.AUDITOR)
    gateway = current_gateway()
    snapshot = gateway.snapshot()
    agent, role, key, user, account, tool, text = (
        request.args.get(name, "").strip() or None
        for name in ("agent", "role", "key", "user", "account", "tool", "arguments")
    )
    if not tool or bool(agent) == bool(role):
        raise ToolboothError("Give a tool, and either an agent or a role.")
    if role:
        existing_role(snapshot, role)
        caller = Caller(role, user=existing_user(gateway.store, user) if user else None)
    else:
        caller = stand_in(gateway, snapshot, agent or "", key, user, account)
    return json_response(explain(snapshot, caller, tool, parse_arguments(text) if text else None).plain())
