"""One page of a long list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from flask import request

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: Sequence[T]
    number: int
    size: int
    total: int


def page_of(rows: Sequence[T], size: int = 50, parameter: str = "page") -> Page[T]:
    """The page that the query asks for, or the nearest that exists."""
    number = max(1, min(request.args.get(parameter, 1, int), -(-len(rows) // size)))
    return Page(rows[(number - 1) * size : number * size], number, size, len(rows))
