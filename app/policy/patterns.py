"""Patterns: `*` matches any run of characters, and nothing else is special."""

import re
import sys
from bisect import bisect_left
from collections.abc import Iterable, Sequence

_SEPARATORS = r",;\"'`“”‘’\[\]\ufeff\u200b"
_BULLETS = frozenset({"", "-", "•"})
_WORD = re.compile(rf"[^\s{_SEPARATORS}]+")
_PHRASE = re.compile(rf"[^\r\n\t{_SEPARATORS}]+")  # A field, unlike a tool, may be called `Date of birth`.


def parse_patterns(given: str | Iterable[str], *, with_spaces: bool = False) -> list[str]:
    """Patterns as people paste them: by line or comma, with quotes, bullets and stray spaces."""
    words = (_PHRASE if with_spaces else _WORD).findall(given if isinstance(given, str) else "\n".join(given))
    if with_spaces:
        words = [word.strip().removeprefix("- ").removeprefix("• ").strip() for word in words]
    unique: dict[str, str] = {}
    for word in words:
        if word not in _BULLETS:
            unique.setdefault(word.lower(), sys.intern(word))  # Very many users have the same ones.
    return list(unique.values())


def is_one_pattern(text: str) -> bool:
    """Whether parsing would leave it as it is."""
    return text not in _BULLETS and _WORD.fullmatch(text) is not None


def matches(pattern: str, text: str) -> bool:
    """Whether the pattern covers the whole text, letter for letter. It never backtracks."""
    first, *rest = pattern.split("*")
    if not rest:
        return text == first
    *middle, last = rest
    position, end = len(first), len(text) - len(last)
    if position > end or not text.startswith(first) or not text.endswith(last):
        return False
    for part in middle:
        position = text.find(part, position, end)
        if position < 0:
            return False
        position += len(part)
    return True


def select(pattern: str, names: Sequence[str]) -> Sequence[str]:
    """The names that a pattern matches, ignoring its case. `names` is lower case and sorted."""
    pattern = pattern.strip().lower()
    prefix, star, rest = pattern.partition("*")
    near = names[bisect_left(names, prefix) : bisect_left(names, prefix + ("\U0010ffff" if star else "\0"))]
    if not rest:
        return near
    longest = max(rest.split("*"), key=len)
    return [name for name in near if longest in name and matches(pattern, name)]


def first_match(patterns: Iterable[str], name: str) -> str | None:
    """The first pattern that matches a name, ignoring case."""
    name = name.lower()
    return next((pattern for pattern in patterns if matches(pattern.strip().lower(), name)), None)
