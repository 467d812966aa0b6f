"""Putting running servers under the same load, in turns."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median

import click

from .contenders import Contender
from .load import Traffic, drive
from .processes import Process
from .traffic import Agent, json_calls, mcp_calls


@dataclass(frozen=True)
class Pace:
    seconds: float
    rounds: int
    connections: int = 16
    ramp: float = 0


@dataclass(frozen=True)
class Round:
    rate: float
    latency: float
    cpu: float  # The server's, in seconds for each request.
    server_core: float
    load_core: float


@dataclass
class Lane:
    """One kind of request to one server."""

    contender: Contender
    server: Process
    kind: Callable[[Agent], Traffic]
    rounds: list[Round] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.traffic = self.kind(self.contender.agent)

    @property
    def name(self) -> str:
        return f"{self.contender.name}, {self.kind.__name__.replace('_', ' ')}"

    def median(self, figure: str) -> float:
        return float(median(getattr(each, figure) for each in self.rounds))

    def warm_up(self, pace: Pace) -> None:
        """Servers compile a tool's schema on its first call, so each tool is called."""
        left = len(self.contender.agent.tools) if self.kind in (mcp_calls, json_calls) else 1
        before = self.server.tree()
        while left > 0:
            left -= drive(self.server.port, self.traffic, pace.connections, min(pace.seconds, 1)).answers
        used = {pid: seconds - before.get(pid, 0) for pid, seconds in self.server.tree().items()}
        click.echo(f"  {self.name}: warm, worker pid {max(used, key=used.__getitem__)}", err=True)

    def measure(self, pace: Pace, upstream: Process) -> None:
        logged = self.contender.logged_calls if self.kind in (mcp_calls, json_calls) else None
        logged_before = logged() if logged else 0
        server, load = self.server.cpu_seconds(), upstream.cpu_seconds() + time.process_time()
        tally = drive(self.server.port, self.traffic, pace.connections, pace.seconds, pace.ramp)
        load = time.process_time() + upstream.cpu_seconds() - load
        server = self.server.cpu_seconds() - server
        if logged and (entries := logged() - logged_before) != tally.answers:
            raise click.ClickException(f"{tally.answers} calls were answered, but {entries} were logged.")
        self.rounds.append(
            Round(
                rate=tally.answers / tally.seconds,
                latency=tally.waited / tally.answers,
                cpu=server / tally.answers,
                server_core=server / tally.seconds,
                load_core=load / tally.seconds,
            )
        )


def race(lanes: Sequence[Lane], pace: Pace, upstream: Process) -> None:
    for lane in lanes:
        lane.warm_up(pace)
    for number in range(pace.rounds):
        for lane in reversed(lanes) if number % 2 else lanes:
            lane.measure(pace, upstream)
            last = lane.rounds[-1]
            click.echo(f"  {lane.name}: {last.rate:,.1f}/s, {last.cpu * 1e6:,.0f} µs of CPU each", err=True)
