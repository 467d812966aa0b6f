"""The seven methods, and restrictions made of them."""

from collections.abc import Iterable
from enum import StrEnum


class Method(StrEnum):
    LIST = "list"
    GET = "get"
    SEARCH = "search"
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    ACTION = "action"

    @property
    def is_read(self) -> bool:
        return self in READS


READS = frozenset({Method.LIST, Method.GET, Method.SEARCH})


def parse_method(word: object) -> Method:
    text = str(word).strip().lower()
    try:
        return Method.LIST if text == "index" else Method(text)
    except ValueError:
        raise ValueError(f"{word!r} is not a method. The methods are {', '.join(Method)}.") from None


def parse_restriction(words: str | Iterable[object]) -> list[Method]:
    """The methods named by a list or a comma-separated string, in their usual order."""
    parts = words.split(",") if isinstance(words, str) else words
    named = {parse_method(part) for part in parts if str(part).strip()}
    return [method for method in Method if method in named]
