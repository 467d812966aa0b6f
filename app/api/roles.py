"""Reading and changing roles."""

from contextlib import suppress
from typing import Any

from flask import Blueprint, Response, request

from .. import jsontext
from ..errors import ToolboothError
from ..front import current_gateway, incoming, json_response
from ..gateway.changes.commit import commit
from ..gateway.changes.conflicts import Conflict
from ..gateway.changes.draft import Draft, Via
from ..gateway.changes.proposal import Proposal, prepare
from ..gateway.changes.replay import replay
from ..identity.staff import Staff, StaffRole
from ..policy.decision import granted
from ..policy.document import Role
from ..policy.impact import shift
from ..policy.loosening import loosened
from ..policy.snapshot import Snapshot
from ..wording import existing, suggestion
from .requests import require_staff

blueprint = Blueprint("api_roles", __name__, url_prefix="/api/v1")

_ONLY_SHOWN = ("name", "agents", "revision", "warnings")  # So that what GET gave can be sent back.
_TRIES = 20


def _describe(snapshot: Snapshot, name: str) -> dict[str, Any]:
    role = existing("role", name, snapshot.policy.roles)
    return {"name": name, **role.model_dump(mode="json"), **role.plain(), "agents": snapshot.agents_of(name)}


def _tag(role: Role) -> str:
    return jsontext.digest(role.plain())[:24]


def _answer(snapshot: Snapshot, name: str, **more: Any) -> Response:
    body = _describe(snapshot, name) | more
    return json_response(body, headers={"ETag": f'"{_tag(snapshot.policy.roles[name])}"'})


def _draft(snapshot: Snapshot, staff: Staff, name: str, fields: dict[str, Any] | None) -> Draft:
    """With None for the fields, a draft that removes the role."""
    current = snapshot.policy.roles.get(name)
    if "If-Match" in request.headers and not (current and request.if_match.contains_weak(_tag(current))):
        raise ToolboothError("The role has changed since it was read. Read it again.", "precondition_failed")
    draft = Draft(author=staff.name, via=Via.API, base=snapshot.revision, entries={f"roles.{name}": None})
    if fields is not None:
        draft.update(snapshot, f"roles.{name}", **fields)
    return draft


def _fields() -> dict[str, Any]:
    """A bare list is the allow-list, as hosts built on manifests send it."""
    body = incoming().json()
    if isinstance(body, list):
        return {"allowed_tools": body}
    if not isinstance(body, dict):
        raise ToolboothError("The body must be a JSON object with the role's fields.")
    if unknown := [key for key, value in body.items() if value is None and key not in Role.model_fields]:
        raise ToolboothError(f"Unknown key.{suggestion(unknown[0], Role.model_fields)}", "invalid_policy")
    return {key: value for key, value in body.items() if key not in _ONLY_SHOWN}


def _save(staff: Staff, name: str, fields: dict[str, Any] | None) -> Proposal:
    """If the role changes meanwhile, the fields go on top of its new state, unless If-Match forbids it."""
    gateway = current_gateway()
    for _ in range(_TRIES):
        with suppress(Conflict):
            return commit(gateway, _draft(gateway.snapshot(), staff, name, fields))
    raise ToolboothError("The role is being changed by others. Try again.", "conflict")


@blueprint.get("/roles")
def index() -> Response:
    require_staff(StaffRole.AUDITOR)
    snapshot = current_gateway().snapshot()
    roles = [_describe(snapshot, name) for name in sorted(snapshot.policy.roles)]
    return json_response({"revision": snapshot.revision, "roles": roles})


@blueprint.get("/ai/agent/roles/<role>")
@blueprint.get("/roles/<role>")
def show(role: str) -> Response:
    require_staff(StaffRole.AUDITOR)
    snapshot = current_gateway().snapshot()
    return _answer(snapshot, role, revision=snapshot.revision)


@blueprint.put("/ai/agent/roles/<role>")
@blueprint.put("/roles/<role>")
def put(role: str) -> Response:
    proposal = _save(require_staff(), role, _fields())
    revision = (proposal.after if proposal.changed else proposal.before).revision
    warnings = [each.message for each in proposal.warnings]
    return _answer(proposal.after, role, revision=revision, warnings=warnings)


@blueprint.delete("/roles/<role>")
def delete(role: str) -> Response:
    staff, snapshot = require_staff(), current_gateway().snapshot()
    existing("role", role, snapshot.policy.roles)
    if agents := snapshot.agents_of(role):
        raise ToolboothError(f"Give these agents another role first: {', '.join(agents)}.", "conflict")
    _save(staff, role, None)
    return Response(status=204)


@blueprint.post("/roles/<role>/impact")
def impact(role: str) -> Response:
    staff, gateway = require_staff(), current_gateway()
    proposal = prepare(gateway, _draft(gateway.snapshot(), staff, role, _fields()))
    change = shift(f"roles.{role}", granted(proposal.before, role), granted(proposal.after, role))
    past = replay(gateway, proposal, roles=[role])
    counts = {name: getattr(past, name).calls for name in ("newly_refused", "newly_allowed", "undecidable")}
    return json_response(
        {
            "gained": [tool.name for tool in change.gained],
            "lost": [tool.name for tool in change.lost],
            "gained_writes": [tool.name for tool in change.gained_writes],
            "loosened": [each.message for each in loosened(proposal.before, proposal.after)],
            "replay": {"calls": past.calls, **counts},
            "warnings": [each.message for each in proposal.warnings],
        }
    )
