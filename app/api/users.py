"""Users, their permissions and their own credentials, for a host that keeps them in step with its own."""

from flask import Blueprint, Response
from sqlalchemy import select

from ..errors import ToolboothError
from ..front import current_gateway, incoming, json_response, with_cursor
from ..gateway.changes.commit import commit
from ..gateway.changes.draft import Draft, Via
from ..identity.staff import StaffRole
from ..identity.users import existing_user, set_credential
from ..store.models.access import UserRow
from .requests import object_body, page_size, query, require_staff

blueprint = Blueprint("api_users", __name__, url_prefix="/api/v1/users")


def _answer(name: str) -> Response:
    user = existing_user(current_gateway().store, name)
    body = {"name": name, "permissions": user.permissions, "superuser": user.superuser}
    return json_response(body | {"credentials": sorted(user.credentials)})


@blueprint.get("")
def index() -> Response:
    require_staff(StaffRole.AUDITOR)
    limit, cursor = page_size(1000), query("cursor", "limit").get("cursor", "")
    if not cursor.isprintable():
        raise ToolboothError("cursor must be a next_cursor that an earlier answer gave.")
    later = select(UserRow.name, UserRow.permissions, UserRow.superuser).where(UserRow.name > cursor)
    with current_gateway().store.read() as session:
        found = session.execute(later.order_by(UserRow.name).limit(limit + 1)).all()
    rows, following = with_cursor(found, limit, "name")
    return json_response({"users": [row._asdict() for row in rows], "next_cursor": following})


@blueprint.get("/<path:name>")
def show(name: str) -> Response:
    require_staff(StaffRole.AUDITOR)
    return _answer(name)


@blueprint.put("/<path:name>")
def put(name: str) -> Response:
    """Replaces the user whole, so a body that was left out must not pass for an empty one."""
    staff, body = require_staff(), incoming().json()
    if not isinstance(body, dict):
        raise ToolboothError("The body must be a JSON object with the user's fields.")
    fields = {key: value for key, value in body.items() if key not in ("name", "credentials")}
    commit(current_gateway(), Draft(author=staff.name, via=Via.API, entries={f"users.{name}": fields}))
    return _answer(name)


@blueprint.delete("/<path:name>")
def delete(name: str) -> Response:
    staff, gateway = require_staff(), current_gateway()
    existing_user(gateway.store, name)
    commit(gateway, Draft(author=staff.name, via=Via.API, entries={f"users.{name}": None}))
    return Response(status=204)


@blueprint.put("/<path:name>/credentials/<source>")
def put_credential(name: str, source: str) -> Response:
    staff, gateway = require_staff(), current_gateway()
    if not isinstance(value := object_body("value").get("value"), str):
        raise ToolboothError("value must be the text of the header, such as `Bearer abc`.")
    set_credential(gateway.store, gateway.log, gateway.snapshot().policy, name, source, value, staff.name)
    return Response(status=204)


@blueprint.delete("/<path:name>/credentials/<source>")
def delete_credential(name: str, source: str) -> Response:
    staff, gateway = require_staff(), current_gateway()
    set_credential(gateway.store, gateway.log, gateway.snapshot().policy, name, source, None, staff.name)
    return Response(status=204)
