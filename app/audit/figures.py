"""Calls over a stretch of time, added up from the tallies."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import func, select

from .. import clock
from ..store.models.log import LogTally
from ..store.store import Store
from .summaries import STEPS_PER_DOUBLING, unfolded
from .tables import snapshot


@dataclass(frozen=True)
class Period:
    since: datetime
    until: datetime
    outcomes: Counter[str]
    durations: Counter[str]  # Of successful calls, by step.


@dataclass(frozen=True)
class Figures:
    periods: list[Period]
    whole: Period
    calls: dict[str, Counter[str]]  # Under `tool` and `agent`, by name.
    refused: dict[str, Counter[str]]


def figures(store: Store, span: int, count: int) -> Figures:
    """The last `count` hours or days, of which the newest is still going on."""
    last = int(clock.now().timestamp()) // span
    periods = {n: _period(n * span, (n + 1) * span) for n in range(last - count + 1, last + 1)}
    found = Figures(
        [*periods.values()],
        _period(min(periods) * span, (last + 1) * span),
        defaultdict(Counter),
        defaultdict(Counter),
    )

    def add_to_period(facet: str, period: int, name: str, calls: int) -> None:
        for each in (periods[period], found.whole):
            (each.outcomes if facet == "outcome" else each.durations)[name] += calls

    in_time = LogTally.span == span, LogTally.period.between(min(periods), last)
    by_period = select(LogTally.facet, LogTally.period, LogTally.name, LogTally.calls)
    by_name = select(LogTally.name, func.sum(LogTally.calls), func.sum(LogTally.refused)).group_by(
        LogTally.name
    )
    with snapshot(store) as connection:
        for row in connection.execute(
            by_period.where(*in_time, LogTally.facet.in_(["outcome", "duration"]))
        ).all():
            add_to_period(*row)
        for facet in ("tool", "agent"):
            rows = connection.execute(by_name.where(*in_time, LogTally.facet == facet)).all()
            found.calls[facet].update({name: calls for name, calls, _ in rows})
            found.refused[facet].update({name: refused for name, _, refused in rows if refused})
        tail = unfolded(store, connection)
    for key, calls in tail.calls.items():
        its_span, facet, period, name = key
        if its_span != span or period not in periods:
            continue
        if facet in ("outcome", "duration"):
            add_to_period(facet, period, name, calls)
        else:
            found.calls[facet][name] += calls
            if key in tail.refused:
                found.refused[facet][name] += tail.refused[key]
    return found


def percentile(period: Period, share: float) -> float | None:
    """The milliseconds within which that share of successful calls ended, to within 5%."""
    left = period.durations.total() * share
    for step in sorted(period.durations, key=int):
        left -= period.durations[step]
        if left <= 0:
            return float(2 ** (int(step) / STEPS_PER_DOUBLING))
    return None


def _period(since: int, until: int) -> Period:
    return Period(
        datetime.fromtimestamp(since, UTC), datetime.fromtimestamp(until, UTC), Counter(), Counter()
    )
