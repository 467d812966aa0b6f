"""Turns of phrase that messages, pages and commands share."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import TypeVar

from .errors import ToolboothError

T = TypeVar("T")


def plural(number: int, noun: str, nouns: str = "") -> str:
    return f"{number:,} {noun if number == 1 else nouns or f'{noun}s'}"


def listed(names: Sequence[str], most: int = 3) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def one_line(text: str) -> str:
    """Hidden characters are spelled out, so that no value can pose as a line or drive a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def suggestion(word: str, choices: Iterable[str]) -> str:
    by_lower = {choice.lower(): choice for choice in choices}
    near = get_close_matches(word.lower()[:100], by_lower, n=1, cutoff=0.55)
    return f" Did you mean {by_lower[near[0]]}?" if near else ""


def existing(noun: str, name: str, among: Mapping[str, T]) -> T:
    """What has that name, or else a refusal that suggests the nearest."""
    if name not in among:
        raise ToolboothError(f"There is no {noun} {name[:100]}.{suggestion(name, among)}", "not_found")
    return among[name]
