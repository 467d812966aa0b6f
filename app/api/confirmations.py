"""Confirmations, as agents and staff see them."""

from typing import Any

from flask import Blueprint, Response

from ..errors import ToolboothError
from ..front import current_gateway, json_response, public_url, with_cursor
from ..gateway.confirmations import gate
from ..gateway.confirmations.ledger import LONGEST_WAIT, State
from ..gateway.confirmations.preview import View
from ..gateway.confirmations.webhook import page_of
from ..identity.staff import StaffRole
from ..store.models.confirmations import ConfirmationRow as Row
from .requests import is_staff, number, object_body, page_size, query, require_agent, require_staff

blueprint = Blueprint("api_confirmations", __name__, url_prefix="/api/v1/confirmations")


def describe(row: Row, view: View, base: str) -> dict[str, Any]:
    described = {
        "id": row.id,
        "state": row.state,
        "tool": row.tool,
        "summary": view.summary,
        "changes": [
            {"field": each.field, "before": each.before, "after": each.after} for each in view.changes
        ],
        "url": page_of(base, row.id),
        "expires_at": row.expires_at,
        "approvals_needed": row.needs,
    }
    return described | ({"reason": row.note} if row.state in (State.REJECTED, State.STALE) else {})


def next_step(row: Row, base: str) -> str:
    address = f"/api/v1/confirmations/{row.id}"
    if not row.needs:
        return f"Nothing has run. Show the summary to your user, and if they agree, POST {address}/run."
    return (
        f"Nothing has run. It needs approval at {page_of(base, row.id)}. "
        f"Wait with GET {address}?wait={LONGEST_WAIT:.0f}, then repeat this call or POST {address}/run."
    )


def _for_staff(row: Row) -> dict[str, Any]:
    preview = current_gateway().confirmations.content(row).preview
    names = ("agent", "user", "account", "role", "call_id", "created_at", "approvers")
    more = {"target": preview.target, "request": preview.request, "notice": preview.notice}
    return describe(row, preview.staff, public_url()) | {name: getattr(row, name) for name in names} | more


@blueprint.get("")
def index() -> Response:
    require_staff(StaffRole.APPROVER)
    given = query("state", "cursor", "limit")
    state, cursor, limit = given.get("state", ""), given.get("cursor", ""), page_size(500)
    found = current_gateway().confirmations.find(
        limit=limit + 1, state=state, cursor=cursor, with_content=True
    )
    rows, following = with_cursor(found, limit, "id")
    return json_response({"confirmations": [_for_staff(row) for row in rows], "next_cursor": following})


@blueprint.get("/<confirmation_id>")
def show(confirmation_id: str) -> Response:
    if is_staff():
        require_staff(StaffRole.APPROVER)
        return json_response(_for_staff(current_gateway().confirmations.get(confirmation_id)))
    held = gate.look(require_agent(), confirmation_id, number("wait", 0, LONGEST_WAIT))
    return json_response(describe(held.row, held.view, public_url()))


@blueprint.post("/<confirmation_id>/approve")
def approve(confirmation_id: str) -> Response:
    staff = require_staff(StaffRole.APPROVER)
    return json_response(_for_staff(current_gateway().confirmations.approve(confirmation_id, staff.name)))


@blueprint.post("/<confirmation_id>/reject")
def reject(confirmation_id: str) -> Response:
    staff, reason = require_staff(StaffRole.APPROVER), _reason(object_body("reason"))
    row = current_gateway().confirmations.reject(confirmation_id, staff.name, reason)
    return json_response(_for_staff(row))


@blueprint.post("/<confirmation_id>/settle")
def settle(confirmation_id: str) -> Response:
    staff, body = require_staff(StaffRole.APPROVER), object_body("happened", "reason")
    if not isinstance(happened := body.get("happened"), bool):
        raise ToolboothError("happened must say whether the write took effect: true or false.")
    ledger, note = current_gateway().confirmations, _reason(body)
    return json_response(_for_staff(ledger.settle(confirmation_id, staff.name, happened=happened, note=note)))


def _reason(body: dict[str, Any]) -> str:
    if not isinstance(reason := body.get("reason") or "", str):
        raise ToolboothError("reason must be text.")
    return reason
