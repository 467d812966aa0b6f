"""Calling a tool."""

from flask import Blueprint, Response

from .. import jsontext
from ..errors import ToolboothError
from ..front import Incoming, incoming, json_response
from ..gateway.call import Result
from ..gateway.calls import call_tool, refuse_unread, run_confirmation
from ..gateway.confirmations.gate import Held
from .confirmations import describe, next_step
from .requests import object_body, require_agent

blueprint = Blueprint("api_calls", __name__, url_prefix="/api/v1")


@blueprint.post("/internal/agent/tools/<name>")
@blueprint.post("/tools/<name>")
def call(name: str) -> Response:
    return answer_call(incoming(), name)


def answer_call(request: Incoming, name: str) -> Response:
    visit = request.admit("json")
    try:
        arguments = object_body("arguments", of=request).get("arguments")
        if not isinstance(arguments, dict | None):
            raise ToolboothError("arguments must be a JSON object.")
    except ToolboothError as error:
        refuse_unread(visit, name, error)
    return _answer(request, call_tool(visit, name, arguments or {}))


@blueprint.post("/confirmations/<confirmation_id>/run")
def run(confirmation_id: str) -> Response:
    return _answer(incoming(), run_confirmation(require_agent(), confirmation_id))


def _answer(request: Incoming, outcome: Result | Held) -> Response:
    if isinstance(outcome, Result):
        return json_response(
            {"status": "ok", "call_id": outcome.call_id, "result": jsontext.Raw(outcome.encoded)}
        )
    body = {
        "status": "confirmation_required",
        "call_id": outcome.row.call_id,
        "message": next_step(outcome.row, request.public_url),
        "confirmation": describe(outcome.row, outcome.view, request.public_url),
    }
    return json_response(body, 202)
