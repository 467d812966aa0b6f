"""Limits that the databases put on a statement."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

LARGEST_INTEGER = 2**31 - 1
MOST_PARAMETERS = 500


def batches(values: Iterable[T]) -> Iterator[list[T]]:
    """Few enough at a time to be the parameters of one statement."""
    remaining = iter(values)
    return iter(lambda: list(islice(remaining, MOST_PARAMETERS)), [])
