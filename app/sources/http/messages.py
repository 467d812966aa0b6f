"""The parts of a request that every exchange has, and what an upstream's reply means."""

import re
from base64 import b64encode
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

from ... import __version__, jsontext
from ...errors import ToolboothError, UncertainError
from ..base import Answer
from .replies import Reply

CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")

_TEXT = re.compile(
    r"text/|[/+-](?:xml|yaml|ndjson|jsonl|json-seq|javascript|csv|toml|graphql|sql|urlencoded)\b"
)
_JSON = re.compile(r"[^;]*[/+]json\s*(?:;|$)")
_STARTS_LIKE_JSON = re.compile(rb"\s*(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*[\"{\[\]])")


def base_headers(url: str) -> dict[str, str]:
    host = urlsplit(url).netloc.rpartition("@")[2]
    return {
        "host": host if host.isascii() else host.encode("idna").decode(),
        "user-agent": f"Toolbooth/{__version__}",
        "accept": "application/json, */*;q=0.8",
        "accept-encoding": "gzip",
    }


def escape(part: str) -> str:
    """Part of a URL as someone typed it, with what may not travel escaped."""
    return quote(part, safe="%/:@!$&'()*+,;=?")


def target_of(path: str, *queries: str) -> str:
    query = "&".join(filter(None, queries))
    return escape(f"{path or '/'}?{query}" if query else path or "/")


def answer_of(reply: Reply) -> Answer:
    body, status, etag = reply.body, reply.status, reply.headers.get("etag")
    if not body:
        return Answer(None, "json", status, etag)
    label = reply.headers.get("content-type", "").lower()
    is_json = _JSON.match(label)
    if is_json or (not label and _STARTS_LIKE_JSON.match(body)):
        with suppress(ToolboothError):
            return Answer(_parse(reply), "json", status, etag)
    if is_json or _TEXT.search(label) or (not label and body.isascii()):
        return Answer(_text(reply), "text", status, etag)
    data = b64encode(body).decode()
    content_type = label.partition(";")[0].strip() or "application/octet-stream"
    return Answer({"content_type": content_type, "encoding": "base64", "data": data}, "binary", status, etag)


def error_class(status: int) -> type[ToolboothError]:
    """A proxy may give up on a server that goes on, and a server may send us elsewhere for the result."""
    return UncertainError if status in (302, 303, 502, 504, 520, 524) else ToolboothError


def error_of(reply: Reply) -> ToolboothError:
    redirects = reply.status < 400 and "location" in reply.headers
    message = f"The upstream answered {reply.status}{', and redirects are not followed' * redirects}."
    said = [] if reply.status < 400 else [_text(reply)]
    return error_class(reply.status)(message, "upstream_error", upstream_status=reply.status, said=said)


def _parse(reply: Reply) -> Any:
    try:
        return jsontext.loads(reply.body, exact=True)
    except ToolboothError:
        return jsontext.loads(_text(reply), exact=True)


def _text(reply: Reply) -> str:
    charset = re.search(r"charset=\"?([\w-]+)", reply.headers.get("content-type", "").lower())
    try:
        text = reply.body.decode(charset[1] if charset else "utf-8", "replace").removeprefix("\ufeff")
        return text.encode(errors="replace").decode()  # UTF-7 can give half of a surrogate pair.
    except (LookupError, UnicodeError):
        return reply.body.decode(errors="replace")
