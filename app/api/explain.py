"""Why a caller may or may not use a tool."""

from collections.abc import Mapping

from flask import Blueprint, Response, request

from ..errors import ToolboothError
from ..front import current_gateway, json_response
from ..gateway.admission import stand_in
from ..identity.staff import StaffRole
from ..identity.users import existing_user
from ..policy.caller import Caller
from ..policy.explain import Explanation, explain, parse_arguments
from ..policy.snapshot import Snapshot
from .requests import require_staff
from .roles import existing_role

blueprint = Blueprint("api_explain", __name__, url_prefix="/api/v1")


@blueprint.get("/explain")
def show() -> Response:
    require_staff(StaffRole.AUDITOR)
    return json_response(answer(current_gateway().snapshot(), request.args)[1].plain())


def answer(snapshot: Snapshot, question: Mapping[str, str]) -> tuple[Caller, Explanation]:
    """The console's page takes the same parameters."""
    gateway = current_gateway()
    agent, role, key, user, account, tool, text = (
        question.get(name, "").strip() or None
        for name in ("agent", "role", "key", "user", "account", "tool", "arguments")
    )
    if not tool or bool(agent) == bool(role):
        raise ToolboothError("Give a tool, and either an agent or a role.")
    if role:
        existing_role(snapshot, role)
        caller = Caller(role, user=existing_user(gateway.store, user) if user else None)
    else:
        caller = stand_in(gateway, snapshot, agent or "", key, user, account)
    return caller, explain(snapshot, caller, tool, parse_arguments(text) if text else None)
