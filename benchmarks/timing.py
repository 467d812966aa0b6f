"""Timing one thing at a time, first cold and then warm."""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

import click

from .tables import table

_ENOUGH_SECONDS = 3


@dataclass(frozen=True)
class Sample:
    seconds: float
    note: str = ""


@dataclass(frozen=True)
class Timing:
    name: str
    first: float
    warm: float | None
    limit: float | None
    note: str

    def cells(self) -> list[str]:
        limit = "" if self.limit is None else f"{self.limit * 1000:,.0f}"
        return [self.name, self._marked(self.first), self._marked(self.warm), limit, self.note]

    def _marked(self, seconds: float | None) -> str:
        if seconds is None:
            return ""
        text = f"{seconds * 1000:,.0f}"
        return f"**{text}**" if self.limit and seconds > self.limit else text


@dataclass
class Stopwatch:
    repeats: int
    only: str
    timings: list[Timing] = field(default_factory=list)

    def time(self, name: str, action: Callable[[], Sample], limit: float | None) -> None:
        """Slow things are repeated less, or not at all."""
        if self.only not in name:
            return
        samples = [action()]
        while len(samples) <= self.repeats and sum(each.seconds for each in samples) < _ENOUGH_SECONDS:
            samples.append(action())
        first, *warm = (each.seconds for each in samples)
        self.timings.append(Timing(name, first, median(warm) if warm else None, limit, samples[-1].note))
        click.echo(f"  {name}: {samples[-1].seconds * 1000:,.0f} ms", err=True)

    def report(self) -> str:
        """What has a limit comes first."""
        ranked = sorted(
            self.timings, key=lambda each: (not each.limit, -(each.warm or each.first) / (each.limit or 1))
        )
        return table(["", "First, ms", "Median, ms", "Limit", ""], (each.cells() for each in ranked))
