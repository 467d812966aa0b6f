"""What a URL's query asks of a list: its filters, and which page."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import quote, urlencode

from flask import request

from ..front import asked

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: Sequence[T]
    number: int
    size: int
    total: int
    parameter: str

    @property
    def is_partial(self) -> bool:
        return self.total > self.size


def page_of(rows: Sequence[T], size: int = 50, parameter: str = "page") -> Page[T]:
    """The page that the query asks for, or the nearest that exists."""
    number = max(1, min(request.args.get(parameter, 1, int), -(-len(rows) // size)))
    return Page(rows[(number - 1) * size : number * size], number, size, len(rows), parameter)


def page_from(total: int, fetch: Callable[..., Sequence[T]], size: int = 50) -> Page[T]:
    """Of rows too many to load. `fetch` takes `limit` and `skip`."""
    number = page_of(range(total), size).number
    return Page(fetch(limit=size, skip=(number - 1) * size), number, size, total, "page")


def filters_given(names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := asked(name))}


def url_with(**changes: Any) -> str:
    """This page's URL with some of its query changed. None removes a parameter."""
    query = {**request.args.to_dict(flat=False), **changes}
    pairs = urlencode({name: value for name, value in query.items() if value is not None}, doseq=True)
    return quote(request.script_root + request.path) + (f"?{pairs}" if pairs else "")
