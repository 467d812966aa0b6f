"""From a tool's binding and validated arguments to the request that they stand for."""

import re
from typing import Any
from urllib.parse import quote, unquote

from ...tools.definition import Arguments
from ..http import Request
from ..http.messages import CONTROL
from .binding import PARAMETER, Binding, refusal
from .payloads import encode_body
from .reserved import Reserved
from .routes import misleading_segment, segments_of
from .styles import escaped, pairs, single

_DOT_SEGMENT = re.compile(r"(?:^|[/\\]) *\.\.? *(?:$|[/\\;])")


def build_request(binding: Binding, arguments: Arguments, reserved: Reserved, *, is_read: bool) -> Request:
    request = Request(binding["verb"], _path(binding, arguments), is_read=is_read, server=binding["server"])
    query, cookies = [binding["query"]] if binding["query"] else [], []
    for name, value in arguments.items():
        slot = binding["slots"][name]
        if value is None or value == [] or slot["place"] in ("path", "body"):
            continue
        if reserved.covers(slot["place"], slot["name"]):  # A definition may be older than the settings.
            raise refusal(name, "is set by the source, and cannot be given")
        if slot["place"] == "header":
            request.headers[slot["name"].lower()] = _one_line(name, single(slot, value, str))
        elif slot["place"] == "cookie":
            cookies += _fields(binding, name, value, reserved)
        else:
            query += _fields(binding, name, value, reserved)
    request.query = "&".join(query)
    if cookies:
        request.headers["cookie"] = "; ".join(cookies)
    if (body := binding["body"]) and ((values := written(binding, arguments)) or body["even_if_empty"]):
        slots = {slot["name"]: slot for slot in binding["slots"].values() if slot["place"] == "body"}
        request.body, media = encode_body(body, slots, values, reserved)
        request.headers["content-type"] = _one_line("The body's media type", media)
    return request


def written(binding: Binding, arguments: Arguments) -> dict[str, Any]:
    """The body's values under their real names. That of a whole body is the empty string."""
    slots = binding["slots"]
    return {slots[name]["name"]: value for name, value in arguments.items() if slots[name]["place"] == "body"}


def _path(binding: Binding, arguments: Arguments) -> str:
    def fill(found: re.Match[str]) -> str:
        name, slot = found[1], binding["slots"][found[1]]
        plain = single({"place": "path", "name": name}, arguments.get(name), str)
        if not _one_line(name, plain).strip(" /\\"):
            raise refusal(name, "may not be empty, since it is part of a path")
        return single(slot, arguments[name], escaped)

    template = binding["path"]
    if "{" not in template:
        return template
    path = PARAMETER.sub(fill, template)
    segments = [unquote(each) for each in segments_of(path)]
    filled = {at: each for at, each in enumerate(segments_of(template)) if "{" in each}
    if (at := next((at for at in filled if _DOT_SEGMENT.search(segments[at])), None)) is not None:
        why = "may not have “.” or “..” as a path segment"
    elif (at := misleading_segment(segments, list(filled), binding["rivals"])) is not None:
        why = "has a value that would lead to another operation"
    else:
        return path
    raise refusal(" or ".join(PARAMETER.findall(filled[at])), why)


def _one_line(name: str, value: str) -> str:
    if CONTROL.search(value):
        raise refusal(name, "may not hold a line break or a control character")
    return value


def _fields(binding: Binding, name: str, value: Any, reserved: Reserved) -> list[str]:
    slot = binding["slots"][name]
    if slot["place"] == "querystring" and slot.get("style") == "json":
        return [single(slot, value, escaped)]
    fields = pairs(slot, value, escaped)
    if isinstance(value, dict):
        # An exploded object's keys become parameters, which must not stand in for ones that are checked.
        place = slot["place"].removesuffix("string")
        others = {
            each["name"].lower()
            for each in binding["slots"].values()
            if each is not slot and each["place"] != "body"
        }
        for key in {key.partition("[")[0] for key, _ in fields} - {slot["name"].partition("[")[0]}:
            if reserved.covers(place, key) or key.lower() in others or key in binding["schemes"]:
                raise refusal(name, f"may not have the key {key!r}")
    return [f"{quote(key, safe='$')}={each}" for key, each in fields]
