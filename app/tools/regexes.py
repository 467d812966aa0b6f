"""The regular expressions in schemas, run on RE2, whose time is linear whatever the text."""

import re
from functools import lru_cache
from typing import Any

import re2

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
_OPTIONS.never_capture = True

# Every escape is matched, so that the `u` after an escaped backslash is left alone.
_SPELLING = re.compile(
    r"\\u(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})"
    r"|\\u(?:(?P<code>[0-9a-fA-F]{4})|\{(?P<long>[0-9a-fA-F]+)\})"
    r"|(?P<property>\\[pP]\{)(?:Script|sc|General_Category|gc)="
    r"|\\.|\[\^\]",
    re.DOTALL,
)
_SYNONYMS = {"[^]": r"[\s\S]", r"\Z": r"\z"}


def _respell(found: re.Match[str]) -> str:
    if found["high"]:
        return rf"\x{{{ord(bytes.fromhex(found['high'] + found['low']).decode('utf-16-be')):x}}}"
    if code := found["code"] or found["long"]:
        return rf"\x{{{code}}}"
    return found["property"] or _SYNONYMS.get(found[0], found[0])


@lru_cache(maxsize=2048)
def compiled(pattern: str) -> Any:
    """None where RE2 has no way to say it, as with lookarounds and backreferences."""
    try:
        return re2.compile(_SPELLING.sub(_respell, pattern).encode(), _OPTIONS)
    except (re2.error, UnicodeError):
        return None


def found_in(pattern: str, text: str) -> bool:
    return compiled(pattern).search(text.encode(errors="replace")) is not None
