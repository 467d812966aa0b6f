"""What a call gave, in the forms that clients pass on to a model."""

from typing import Any

from .. import jsontext
from ..gateway.call import Result
from .protocol import HANDSHAKES, Message


def succeeded(result: Result, message: Message) -> dict[str, Any]:
    kind, value = result.answer.kind, result.answer.value
    if kind == "mcp":
        return _passed_on(value, message)
    if kind == "binary":
        return {"content": [_binary(value, result.call_id)], "isError": False}
    text = value if isinstance(value, str) else result.encoded.decode()
    answer = {"content": [_text(text)], "isError": False}
    return answer | {"structuredContent": jsontext.Raw(result.encoded)} if isinstance(value, dict) else answer


def failed(text: str) -> dict[str, Any]:
    return {"content": [_text(text)], "isError": True}


def _text(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}


def _as_text(value: Any) -> dict[str, str]:
    return _text(jsontext.dumps(value).decode())


def _passed_on(value: dict[str, Any], message: Message) -> dict[str, Any]:
    """The upstream may speak a later revision than the client, which refuses a result that it cannot read."""
    content = value["content"]
    if message.version == HANDSHAKES[-1]:
        content = [_as_text(block) if block.get("type") == "resource_link" else block for block in content]
    if (structured := value.get("structuredContent")) is None:
        return {"content": content, "isError": False}
    fitting = structured if message.stateless or isinstance(structured, dict) else {"result": structured}
    return {"content": content or [_as_text(structured)], "isError": False, "structuredContent": fitting}


def _binary(value: dict[str, str], call_id: str) -> dict[str, Any]:
    media = value["content_type"]
    if (kind := media.partition("/")[0]) in ("image", "audio"):
        return {"type": kind, "mimeType": media, "data": value["data"]}
    return {
        "type": "resource",
        "resource": {"uri": f"toolbooth:call/{call_id}", "mimeType": media, "blob": value["data"]},
    }
