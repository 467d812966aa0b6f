"""Calls over a stretch of time, added up from the tallies."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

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
    outcomes: Counter[str] = field(default_factory=Counter)
    durations: Counter[str] = field(default_factory=Counter)  # Of successful calls, by step.

    def percentile(self, share: float) -> float | None:
        """The milliseconds within which that share of successful calls ended, to within 5%."""
        left = self.durations.total() * share
        for step in sorted(self.durations, key=int):
            left -= self.durations[step]
            if left <= 0:
                return float(2 ** (int(step) / STEPS_PER_DOUBLING))
        return None


@dataclass(frozen=True)
class ByName:
    calls: Counter[str] = field(default_factory=Counter)
    refused: Counter[str] = field(default_factory=Counter)
    errors: Counter[str] = field(default_factory=Counter)

    def add(self, rows: Iterable[Sequence[Any]]) -> None:
        for name, calls, refused, errors in rows:
            self.calls[name] = self.calls.get(name, 0) + calls
            if refused:
                self.refused[name] += refused
            if errors:
                self.errors[name] += errors

    def by_source(self) -> "ByName":
        """Of counts by tool."""
        sources = ByName()
        sources.add(
            (name.partition(".")[0], calls, self.refused[name], self.errors[name])
            for name, calls in self.calls.items()
        )
        return sources


class Figures:
    """The last `count` hours or days, of which the newest is still going on."""

    def __init__(self, store: Store, span: int, count: int) -> None:
        last = int(clock.now().timestamp()) // span
        first = last - count + 1
        self.periods = [_period(n * span, (n + 1) * span) for n in range(first, last + 1)]
        self.whole = _period(first * span, (last + 1) * span)
        self.tools, self.agents = ByName(), ByName()
        by_name = {"tool": self.tools, "agent": self.agents}
        in_time = LogTally.span == span, LogTally.period.between(first, last)
        over_time = select(LogTally.facet, LogTally.period, LogTally.name, LogTally.calls).where(*in_time)
        counted = LogTally.calls, LogTally.refused, LogTally.errors
        sums = (func.sum(column).cast(column.type) for column in counted)  # PostgreSQL would give decimals.
        overall = select(LogTally.name, *sums).where(*in_time).group_by(LogTally.name)
        with snapshot(store) as connection:
            rows = connection.execute(over_time.where(LogTally.facet.in_(["outcome", "duration"]))).all()
            for facet, period, name, calls in rows:
                self._add(facet, period - first, name, calls)
            for facet, names in by_name.items():
                names.add(connection.execute(overall.where(LogTally.facet == facet)).all())
            tail = unfolded(store, connection)
        for (its_span, facet, period, name), counts in tail.tallies.items():
            if its_span == span and first <= period <= last:
                if facet in by_name:
                    by_name[facet].add([(name, *counts)])
                else:
                    self._add(facet, period - first, name, counts[0])

    def _add(self, facet: str, index: int, name: str, calls: int) -> None:
        for period in (self.periods[index], self.whole):
            (period.outcomes if facet == "outcome" else period.durations)[name] += calls


def _period(since: int, until: int) -> Period:
    return Period(datetime.fromtimestamp(since, UTC), datetime.fromtimestamp(until, UTC))
