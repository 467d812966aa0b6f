"""Why a caller may or may not use a tool."""

from flask import Blueprint, Response

from ..front import current_gateway, json_response
from ..gateway.questions import FIELDS, answer
from ..identity.staff import StaffRole
from .requests import query, require_staff

blueprint = Blueprint("api_explain", __name__, url_prefix="/api/v1")


@blueprint.get("/explain")
def show() -> Response:
    require_staff(StaffRole.AUDITOR)
    gateway = current_gateway()
    _, explanation = answer(gateway, gateway.snapshot(), query(*FIELDS))
    return json_response(explanation.plain())
