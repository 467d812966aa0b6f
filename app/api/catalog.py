"""Catalogs: an agent's own, and a role's for staff."""

from flask import Blueprint, Response, request

from .. import jsontext
from ..errors import ToolboothError
from ..front import current_gateway, json_response
from ..gateway.catalog import OUR_FORMAT, Selection, narrowed
from ..gateway.gateway import Gateway
from ..identity.staff import StaffRole
from ..policy.decision import granted
from ..wording import existing
from .requests import is_staff, require_agent, require_staff

blueprint = Blueprint("api_catalog", __name__, url_prefix="/api/v1")

_LONGEST_QUERY = 2000
_CACHING = {"Cache-Control": "private, no-cache", "Vary": "Authorization, X-On-Behalf-Of, X-Account-ID"}


@blueprint.get("/catalog")
def own() -> Response:
    return _answer(current_gateway(), require_agent().usable())


@blueprint.get("/roles/<role>/catalog")
def of_role(role: str) -> Response:
    gateway = current_gateway()
    if is_staff():
        require_staff(StaffRole.AUDITOR)
        snapshot = gateway.snapshot()
        existing("role", role, snapshot.policy.roles)
        return _answer(gateway, Selection(snapshot, role, granted(snapshot, role)))
    visit = require_agent()
    if visit.caller.role != role:
        raise ToolboothError("An agent may see the catalog of its own role only.", "forbidden")
    return _answer(gateway, visit.usable())


def _answer(gateway: Gateway, usable: Selection) -> Response:
    format, selection = OUR_FORMAT, usable.listed()
    if request.query_string:
        format = request.args.get("format", "").strip().lower() or OUR_FORMAT
        words = ",".join(request.args.getlist("category")).split(",")
        categories = [word.strip() for word in words if word.strip()]
        if (query := request.args.get("q", "").strip()[:_LONGEST_QUERY]) or categories:
            selection = narrowed(usable, categories, query)
    encoded, revision = gateway.catalogs.encoded(selection, format), usable.snapshot.revision
    tag = f"{revision}-{encoded.digest}"
    headers = {"ETag": f'"{tag}"', **_CACHING}
    if "HTTP_IF_NONE_MATCH" in request.environ and request.if_none_match.contains_weak(tag):
        return Response(status=304, headers=headers)
    body = {"role": usable.role_name, "revision": revision, "tools": jsontext.Raw(encoded.tools)}
    return json_response(body, headers=headers)
