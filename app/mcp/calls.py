"""`tools/call`: the call path, with its refusals and held writes as MCP has them."""

from typing import Any

from ..errors import ToolboothError
from ..gateway.admission import Visit
from ..gateway.calls import call_tool, refuse_unread, run_confirmation
from ..gateway.confirmations.gate import Held
from ..gateway.confirmations.preview import FieldChange, View, text_of
from ..gateway.confirmations.webhook import page_of
from ..wording import one_line
from .protocol import INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, Message, RpcError
from .results import failed, succeeded

_QUESTION = "confirm"
_FOR_THE_CLIENT = (401, 429, 503)  # These keep their HTTP status. The model can do nothing about them.
_RPC_CODES = {"unknown_tool": INVALID_PARAMS, "tool_error": INTERNAL_ERROR}


def call(visit: Visit, message: Message) -> dict[str, Any]:
    name, arguments = message.params.get("name"), message.params.get("arguments")
    if not isinstance(name, str):
        raise RpcError(INVALID_PARAMS, "A call needs the name of a tool.")
    try:
        if not isinstance(arguments, dict | None):
            refuse_unread(
                visit, name, ToolboothError("arguments must be an object.", rpc_code=INVALID_PARAMS)
            )
        outcome = call_tool(visit, name, arguments or {})
        if not isinstance(outcome, Held):
            return succeeded(outcome, message)
        if not outcome.row.needs and message.can_show_forms:
            return _ask_user(visit, message, outcome)
        return _held(outcome, message.request.public_url)
    except ToolboothError as error:
        tool = visit.snapshot.tools.get(name)
        if error.code == "missing_scope" and visit.caller.key is None and tool and tool.scope:
            error.details["scope"] = tool.scope  # Challenged over HTTP, the client can get a wider token.
            raise
        return _refusal(error)


def _refusal(error: ToolboothError) -> dict[str, Any]:
    if error.status in _FOR_THE_CLIENT:
        raise error
    usual = INVALID_REQUEST if error.status == 403 else _RPC_CODES.get(error.code)
    if (code := error.details.get("rpc_code", usual)) is not None:
        raise RpcError(code, error.message, data={"code": error.code})
    return failed(f"{error.code}: {error.message}")


def _held(held: Held, public_url: str) -> dict[str, Any]:
    row = held.row
    run = f'call system_run_confirmation with {{"confirmation_id": "{row.id}"}}'
    if row.needs:
        how = (
            f"A person must approve it at {page_of(public_url, row.id)}\n"
            f"Tell the user. Once it is approved, repeat this exact call, or {run}."
        )
    else:
        how = f"Ask the user whether to go ahead. Only if they agree, {run}."
    text = f"Nothing ran. This write is held for confirmation: {one_line(held.view.summary)}\n{how}"
    return failed(text) | {"_meta": {"toolbooth/confirmation-id": row.id}}


def _ask_user(visit: Visit, message: Message, held: Held) -> dict[str, Any]:
    """The state is the confirmation's id, and counts only if this very call leads to that confirmation."""
    state, responses = message.params.get("requestState"), message.params.get("inputResponses")
    if state not in (None, held.row.id):
        raise RpcError(INVALID_PARAMS, "requestState is not this call's, or its confirmation has ended.")
    response = responses.get(_QUESTION) if state and isinstance(responses, dict) else None
    match response:
        case {"action": "accept"}:
            return succeeded(run_confirmation(visit, held.row.id), message)
        case {"action": "decline"}:
            visit.gateway.confirmations.reject(held.row.id, None, "The user declined.")
            return failed("Nothing ran. The user declined this write.")
        case {"action": "cancel"}:
            return failed("Nothing ran. The user did not confirm this write.")
    return {
        "resultType": "input_required",
        "inputRequests": {_QUESTION: {"method": "elicitation/create", "params": _form(held.view)}},
        "requestState": held.row.id,
    }


def _form(view: View) -> dict[str, Any]:
    lines = [f"{view.summary}. Go ahead?", *map(_described, view.changes)]
    return {
        "mode": "form",
        "message": "\n".join(map(one_line, lines)),
        "requestedSchema": {"type": "object", "properties": {}},
    }


def _described(change: FieldChange) -> str:
    before, after = text_of(change.before), text_of(change.after)
    shown = {"changed": f"{before} → {after}", "lost": f"{before} (lost)", "left_out": f"{before} (left out)"}
    return f"{change.field}: {shown.get(change.kind, after)}"
