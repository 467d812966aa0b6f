"""Patterns: `*` matches any run of characters, and nothing else is special."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence


def parse_patterns(given: str | Iterable[str], *, with_spaces: bool = False) -> list[str]:
    """Patterns as people paste them: by line or comma, with quotes, bullets and stray spaces."""
    texts = [given] if isinstance(given, str) else given
    gap = r"\r\n\t" if with_spaces else r"\s"  # A field, unlike a tool, may be called `Date of birth`.
    pieces = (piece for text in texts for piece in re.split(rf"[{gap},;\"'`“”‘’\[\]\ufeff\u200b]+", text))
    words = (piece.strip().removeprefix("- ").removeprefix("• ").strip() for piece in pieces)
    unique: dict[str, str] = {}
    for word in words:
        if word not in ("", "-", "•"):
            unique.setdefault(word.lower(), word)
    return list(unique.values())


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
