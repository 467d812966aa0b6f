"""`tools/call`: results, held writes and refusals in the forms that clients pass on to a model."""

from typing import Any

from .. import jsontext
from ..errors import ToolboothError
from ..front import public_url
from ..gateway.admission import Visit
from ..gateway.call import Result
from ..gateway.calls import call_tool, run_confirmation
from ..gateway.confirmations.gate import Held
from ..gateway.confirmations.preview import text_of
from ..gateway.confirmations.webhook import page_of
from .protocol import INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, Message, RpcError

_QUESTION = "confirm"
_FOR_THE_CLIENT = (401, 429, 503)  # These keep their HTTP status. The model can do nothing about them.


def call(visit: Visit, message: Message) -> dict[str, Any]:
    name, arguments = message.params.get("name"), message.params.get("arguments")
    if not isinstance(name, str) or not isinstance(arguments, dict | None):
        raise RpcError(INVALID_PARAMS, "A call needs a name, and its arguments must be an object.")
    try:
        outcome = call_tool(visit, name, arguments or {})
        if isinstance(outcome, Held):
            return _held(visit, message, outcome)
        return _result(outcome, message)
    except ToolboothError as error:
        return _refusal(error)


def _refusal(error: ToolboothError) -> dict[str, Any]:
    if error.status in _FOR_THE_CLIENT:
        raise error
    by_kind = {"unknown_tool": INVALID_PARAMS, "tool_error": INTERNAL_ERROR}.get(error.code)
    if code := error.details.get("rpc_code", INVALID_REQUEST if error.status == 403 else by_kind):
        raise RpcError(code, error.message, data={"code": error.code})
    return _failed(f"{error.code}: {error.message}")


def _failed(text: str) -> dict[str, Any]:
    return {"content": [_text(text)], "isError": True}


def _text(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}


def _result(result: Result, message: Message) -> dict[str, Any]:
    kind, value = result.answer.kind, result.answer.value
    if kind == "mcp":
        return _passed_on(value, message)
    if kind == "binary":
        return {"content": [_binary(value, result.call_id)], "isError": False}
    answer = {
        "content": [_text(value if isinstance(value, str) else result.encoded.decode())],
        "isError": False,
    }
    return answer | {"structuredContent": jsontext.Raw(result.encoded)} if isinstance(value, dict) else answer


def _passed_on(value: dict[str, Any], message: Message) -> dict[str, Any]:
    answer = {"content": value["content"], "isError": False}
    if (structured := value.get("structuredContent")) is not None:
        answer["content"] = value["content"] or [_text(jsontext.dumps(structured).decode())]
        # Before the stateless revision it had to be an object.
        answer["structuredContent"] = (
            structured if message.stateless or isinstance(structured, dict) else {"result": structured}
        )
    return answer


def _binary(value: dict[str, str], call_id: str) -> dict[str, Any]:
    media = value["content_type"]
    if (kind := media.partition("/")[0]) in ("image", "audio"):
        return {"type": kind, "mimeType": media, "data": value["data"]}
    return {
        "type": "resource",
        "resource": {"uri": f"toolbooth:call/{call_id}", "mimeType": media, "blob": value["data"]},
    }


def _held(visit: Visit, message: Message, held: Held) -> dict[str, Any]:
    row = held.row
    if not row.needs and message.can_show_forms:
        return _ask_user(visit, message, held)
    run = f'call system_run_confirmation with {{"confirmation_id": "{row.id}"}}'
    if row.needs:
        how = (
            f"A person must approve it at {page_of(public_url(), row.id)}\n"
            f"Tell the user. Once it is approved, repeat this exact call, or {run}."
        )
    else:
        how = f"Ask the user whether to go ahead. Only if they agree, {run}."
    text = f"Nothing ran. This write is held for confirmation: {held.view.summary}\n{how}"
    return _failed(text) | {"_meta": {"toolbooth/confirmation-id": row.id}}


def _ask_user(visit: Visit, message: Message, held: Held) -> dict[str, Any]:
    """The state is the confirmation's id, and counts only if this very call leads to that confirmation."""
    responses = message.params.get("inputResponses")
    response = responses.get(_QUESTION) if isinstance(responses, dict) else None
    if isinstance(response, dict) and message.params.get("requestState") == held.row.id:
        if response.get("action") == "accept":
            return _result(run_confirmation(visit, held.row.id), message)
        if response.get("action") == "decline":
            visit.gateway.confirmations.reject(held.row.id, None, "The user declined.")
        return _failed("Nothing ran. The user did not confirm this write.")
    lines = [
        f"{each.field}: {'' if each.kind == 'new' else text_of(each.before) + ' → '}{text_of(each.after)}"
        for each in held.view.changes
    ]
    form = {
        "mode": "form",
        "message": "\n".join([f"{held.view.summary}. Go ahead?", *lines]),
        "requestedSchema": {"type": "object", "properties": {}},
    }
    return {
        "resultType": "input_required",
        "inputRequests": {_QUESTION: {"method": "elicitation/create", "params": form}},
        "requestState": held.row.id,
    }
