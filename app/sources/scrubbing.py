"""Masking credentials, however an upstream spells them back."""

import html
import re
from base64 import b64decode
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus

from .. import jsontext
from ..tools.sensitive import MASK, is_plain_setting, is_secret_name

# Anything shorter, under a name that does not say it is secret, would be scrubbed from innocent text.
SHORTEST_UNNAMED_SECRET = 8
_LONGEST_KEPT = 4096  # Agents choose secret arguments, and a cache must not keep a megabyte for each.
# JSON writers that spell some signs as codes: Go's, Gson and .NET's.
_CODED = (("&<>", "04x"), ("&<>'=", "04x"), ("&<>'+", "04X"))


def may_be_secret(name: str, value: str) -> bool:
    """Whether a header, query or environment value is to be kept out of answers."""
    return is_secret_name(name) or (not is_plain_setting(name) and len(value) >= SHORTEST_UNNAMED_SECRET)


def all_spellings(values: Iterable[str]) -> frozenset[str]:
    return frozenset(spelling for value in values for spelling in spellings(value))


@lru_cache(1024)
def spellings(value: str) -> frozenset[str]:
    """A credential whole and by its parts, each also as a URL, a web page or JSON would escape it."""
    parts = {value, *re.findall(r"=\"?([^\s;,\"]{8,})", value)}
    if after_scheme := re.fullmatch(r"([A-Za-z][\w-]*) +(\S+)", value):
        parts.add(after_scheme[2])
        if after_scheme[1].lower() == "basic":
            with suppress(ValueError):
                pair = b64decode(after_scheme[2]).decode()
                username, _, password = pair.partition(":")
                # Some APIs take their key as the user name, with no password or a dummy one.
                parts |= {pair, password if len(password) > 1 else username}
    return frozenset(each for part in parts if part for each in _escaped(part))


def _escaped(text: str) -> set[str]:
    in_urls = {quote(text), quote(text, safe=""), quote_plus(text)}
    in_urls |= {re.sub("%..", lambda code: code[0].lower(), each) for each in in_urls}
    in_json = {
        "".join(f"\\u{ord(char):{form}}" if char in signs else char for char in text)
        for signs, form in _CODED
    }
    return {text, html.escape(text), html.escape(text, quote=False), *in_urls, *in_json}


def scrubbed(value: Any, secrets: Collection[str]) -> Any:
    """A JSON value with every secret masked, in keys and numbers too. The same object if it holds none."""
    if not secrets:
        return value
    encoded = jsontext.dumps(value)
    needles = ((_needles if len(secret) > _LONGEST_KEPT else _kept_needles)(secret) for secret in secrets)
    found = [text for each in needles for text, needle in each if needle in encoded]
    if not found:
        return value
    return _replace(value, re.compile("|".join(map(re.escape, sorted(found, key=len, reverse=True)))))


def scrubbed_bytes(data: bytes, secrets: Collection[str]) -> bytes:
    """Latin-1 gives each byte a character of its own."""
    text: str = scrubbed(data.decode("latin-1"), [secret.encode().decode("latin-1") for secret in secrets])
    return text.encode("latin-1")


def _needles(secret: str) -> list[tuple[str, bytes]]:
    """The secret as itself and as JSON text has it, each with the bytes that show it in an encoded value."""
    escaped = jsontext.dumps(secret)[1:-1].decode()
    return [(each, jsontext.dumps(each)[1:-1]) for each in {secret, escaped, escaped.replace("/", r"\/")}]


_kept_needles = lru_cache(1024)(_needles)


def _replace(value: Any, secret: re.Pattern[str]) -> Any:
    if isinstance(value, dict):
        return {_replace(key, secret): _replace(item, secret) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace(item, secret) for item in value]
    if isinstance(value, str):
        return secret.sub(MASK, value)
    return MASK if secret.fullmatch(str(value)) else value
