"""Writing a request's body: as JSON, a form, several parts or raw bytes."""

import base64
import mimetypes
import re
from typing import Any
from urllib.parse import unquote

import urllib3
from urllib3.fields import RequestField

from ... import jsontext
from .binding import Body, Slot, refusal
from .reserved import Reserved, overrides_method
from .styles import escaped, pairs, spell

_DATA_URL = re.compile(r"data:([\w.+/-]*)((?:;[\w-]+=[^;,]*)*);base64,", re.ASCII)


def encode_body(
    body: Body, slots: dict[str, Slot], values: dict[str, Any], reserved: Reserved
) -> tuple[bytes, str]:
    """The bytes and their media type. `slots` and `values` go by the fields' real names."""
    media, whole = body["media"], values.get("", values)
    for key in whole if "" in values and isinstance(whole, dict) else ():
        if overrides_method(key) or (body["format"] != "json" and reserved.covers("form", key)):
            raise refusal("body", f"may not have the key {key!r}")
    if body["format"] == "json":
        return jsontext.dumps(whole), media
    if body["format"] == "raw":
        return _file("body", whole)[0] if slots[""].get("style") == "file" else spell(whole).encode(), media
    if not isinstance(whole, dict):
        raise refusal("body", "must be an object, since it is sent as a form")
    fields = [(slots.get(name) or Slot(place="body", name=name), value) for name, value in whole.items()]
    return (_form(fields), media) if body["format"] == "form" else _multipart(fields, media)


def _form(fields: list[tuple[Slot, Any]]) -> bytes:
    written = []
    for slot, value in fields:
        # An object is written as JSON, unless the description gives it a style.
        plain = spell(value) if isinstance(value, dict) and "style" not in slot else value
        written += [f"{escaped(name)}={each}" for name, each in pairs(slot, plain, escaped)]
    return "&".join(written).encode()


def _multipart(fields: list[tuple[Slot, Any]], media: str) -> tuple[bytes, str]:
    parts = []
    for slot, value in fields:
        name, declared = slot["name"], slot.get("media")
        declared = declared if declared and "*" not in declared else None
        if slot.get("style") == "file":
            for each in value if isinstance(value, list) else [] if value is None else [value]:
                data, kind, filename = _file(name, each)
                parts.append(_part(name, data, kind or declared or "application/octet-stream", filename))
        elif isinstance(value, dict) or (declared and "json" in declared and not isinstance(value, str)):
            parts.append(_part(name, jsontext.dumps(value), declared or "application/json"))
        else:
            parts += [_part(key, each.encode(), declared) for key, each in pairs(slot, value, str)]
    # Made from the content, so that a preview shows the very bytes, and no value can hold its own boundary.
    boundary = jsontext.digest([[part.headers, part.data] for part in parts])[:32]
    return urllib3.encode_multipart_formdata(parts, boundary)[0], f"{media}; boundary={boundary}"


def _part(name: str, data: bytes, media: str | None, filename: str | None = None) -> RequestField:
    part = RequestField(name, data, filename)
    part.make_multipart(content_type=media)
    return part


def _file(name: str, value: Any) -> tuple[bytes, str | None, str]:
    """The bytes, media type and file name of a file given as its text or as a data URL."""
    if not (url := _DATA_URL.match(text := spell(value))):
        return text.encode(), None, name
    try:
        data = base64.b64decode("".join(text[url.end() :].split()), validate=True)
    except ValueError:
        raise refusal(name, "is a data URL whose content is not valid base64") from None
    given = re.search(r";(?:file)?name=([^;]+)", url[2])
    filename = re.split(r"[/\\]", unquote(given[1]))[-1] if given else ""
    return data, url[1] or None, filename or name + (mimetypes.guess_extension(url[1]) or "")
