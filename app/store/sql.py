"""Limits that the databases put on a statement."""

from collections.abc import Iterable, Iterator
from itertools import islice

LARGEST_INTEGER = 2**31 - 1


def batches(values: Iterable[str]) -> Iterator[list[str]]:
    """Few enough at a time to be the parameters of one statement."""
    remaining = iter(values)
    return iter(lambda: list(islice(remaining, 500)), [])
