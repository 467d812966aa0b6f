"""How many reads, writes and deletes some tools come to."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Self

from ..policy.tool import Tool
from ..tools.methods import READS, Method


class Reach(NamedTuple):
    read: int
    write: int
    delete: int

    @classmethod
    def of(cls, tools: Iterable[Tool]) -> Self:
        counts = Counter([tool.method for tool in tools])
        reads, deletes = sum(counts[method] for method in READS), counts[Method.DELETE]
        return cls(reads, counts.total() - reads - deletes, deletes)
