"""Where the marks of a chart go. Places are percentages, so a chart fits any width without scaling text."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...audit.entry import Outcome
from ...audit.figures import Period

OUTCOMES = (Outcome.OK, Outcome.HELD, Outcome.REFUSED, Outcome.ERROR)
PERCENTILES = {"median": 0.5, "95th percentile": 0.95}


class Mark(NamedTuple):
    series: str
    value: float
    y: float  # From the top.
    height: float = 0


class Column(NamedTuple):
    period: Period
    marks: list[Mark]


class Chart(NamedTuple):
    top: int  # The value at the top edge.
    columns: list[Column]


def calls_chart(periods: Sequence[Period]) -> Chart:
    top = _round_top(max(period.outcomes.total() for period in periods))
    columns = []
    for period in periods:
        y, marks = 100.0, []
        for outcome in OUTCOMES:
            if calls := period.outcomes[outcome]:
                y -= (height := 100 * calls / top)
                marks.append(Mark(outcome, calls, round(y, 2), round(height, 2)))
        columns.append(Column(period, marks))
    return Chart(top, columns)


def latency_chart(periods: Sequence[Period]) -> Chart:
    values = [
        {name: value for name, share in PERCENTILES.items() if (value := period.percentile(share))}
        for period in periods
    ]
    top = _round_top(max(max(each.values(), default=0) for each in values))
    marks = ([Mark(name, ms, round(100 - 100 * ms / top, 2)) for name, ms in each.items()] for each in values)
    return Chart(top, [Column(*pair) for pair in zip(periods, marks, strict=True)])


def _round_top(highest: float) -> int:
    """A round number at or above the highest value, whose half is whole too."""
    unit: int = 10 ** max(0, math.floor(math.log10(max(highest, 1))) - 1)
    return next(
        step * unit for step in (2, 4, 6, 10, 16, 20, 30, 40, 50, 60, 80, 100) if step * unit >= highest
    )
