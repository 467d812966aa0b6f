"""What is compared, and the targets."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import median

from msgspec import json

from .contenders import FASTMCP_SETTINGS, Contender, fastmcp, fastmcp_command, toolbooth
from .installation import Installation
from .load import Traffic, drive
from .processes import SERVER_CORE, Process, run
from .race import Lane, Pace, race
from .traffic import Agent, json_calls, json_catalogs, mcp_calls, mcp_catalogs
from .workload import SLOW_SECONDS, description

Kind = Callable[[Agent], Traffic]


@dataclass(frozen=True)
class Row:
    title: str
    unit: str
    ours: float
    theirs: float
    must: float | None = None  # Bounds on ours divided by theirs.
    goal: float | None = None
    less_is_better: bool = False


@dataclass
class Bench:
    folder: Path
    upstream: Process
    peers: Sequence[str]
    fronts: Sequence[str]
    pace: Pace
    github: Path | None
    keep: Path
    lanes: list[Lane] = field(default_factory=list)

    @cached_property
    def on_api(self) -> list[Contender]:
        return self.contenders("api")

    def contenders(self, path: str) -> list[Contender]:
        """Toolbooth and then its peers, in front of that part of the upstream."""
        installation, url = Installation(self.folder / path), f"{self.upstream.url}/{path}"
        if path == "mcp":
            source, job = {"kind": "mcp", "url": url, "trust_hints": True}, ["proxy", url]
        else:
            source = installation.openapi_source(url)
            job = ["openapi", str(installation.write("api.json", description())), url]
        found = [toolbooth(installation, source)]
        if "fastmcp" in self.peers:
            found.append(fastmcp(*job))
        return found

    def race(self, entrants: Sequence[tuple[Contender, Sequence[Kind]]], pace: Pace) -> list[Lane]:
        with ExitStack() as stack:
            lanes = []
            for contender, kinds in entrants:
                server = stack.enter_context(contender.serve())
                lanes += [Lane(contender, server, kind) for kind in kinds]
            race(lanes, pace, self.upstream)
        self.lanes += lanes
        return lanes


def calls(bench: Bench) -> Iterator[Row]:
    targets = {"FastMCP": (2.5, 4), "ContextForge": (18, 30)}
    return _rates(bench, bench.on_api, "Calls", mcp_calls, json_calls, targets)


def catalog(bench: Bench) -> Iterator[Row]:
    return _rates(bench, bench.on_api, "Catalogs", mcp_catalogs, json_catalogs, {"FastMCP": (75, 150)})


def proxy(bench: Bench) -> Iterator[Row]:
    contenders = bench.contenders("mcp")
    return _rates(bench, contenders, "Calls to an MCP server", mcp_calls, json_calls, {"FastMCP": (2, 4)})


def _rates(
    bench: Bench,
    contenders: Sequence[Contender],
    title: str,
    mcp: Kind,
    plain: Kind,
    targets: dict[str, tuple[float, float]],
) -> Iterator[Row]:
    ours, *peers = contenders
    kinds = [mcp if front == "mcp" else plain for front in bench.fronts]
    lanes = bench.race([(ours, kinds), *((peer, [mcp]) for peer in peers)], bench.pace)
    for theirs in lanes[len(kinds) :]:
        peer = theirs.contender.name
        for front, lane in zip(map(str.upper, bench.fronts), lanes, strict=False):
            rates = lane.median("rate"), theirs.median("rate")
            yield Row(f"{title} over {front}, against {peer}", "/s", *rates, *targets.get(peer, (None, None)))


def slow(bench: Bench) -> Iterator[Row]:
    pace = replace(bench.pace, connections=200, ramp=SLOW_SECONDS)
    ours, *_ = bench.race([(each, [mcp_calls]) for each in bench.contenders("slow")], pace)
    # By Little's law, which leaves out the idle moments at both ends of a round.
    rates = pace.connections / ours.median("latency"), pace.connections / SLOW_SECONDS
    yield Row("200 callers on a 200 ms upstream, against the possible rate", "/s", *rates, 0.85, 0.95)


def start(bench: Bench) -> Iterator[Row]:
    contenders = bench.on_api[:2]
    rounds = [[_start(contender) for contender in contenders] for _ in range(bench.pace.rounds)]
    medians = [[median(each) for each in zip(*own, strict=True)] for own in zip(*rounds, strict=True)]
    (seconds, megabytes), peer = medians[0], contenders[-1].name
    targets = [(1 / 2, 1 / 3), (1, 1 / 2)] if peer == "FastMCP" else [(None, None)] * 2
    yield Row(f"First answer after start, against {peer}", " s", seconds, medians[-1][0], *targets[0], True)
    yield Row(f"Idle memory, against {peer}", " MB", megabytes, medians[-1][1], *targets[1], True)


def _start(contender: Contender) -> tuple[float, float]:
    with contender.serve() as server:
        drive(server.port, mcp_calls(contender.agent), connections=1, seconds=0)
        seconds = time.perf_counter() - server.started
        time.sleep(1)
        return seconds, server.megabytes()


SCENARIOS = {each.__name__: each for each in (calls, catalog, proxy, slow, start)}
