"""What is compared, and the targets."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import median

import click
from msgspec import json

from .contenders import FASTMCP_SETTINGS, Contender, fastmcp, fastmcp_command, toolbooth
from .contextforge import contextforge
from .installation import Installation
from .load import Traffic, drive
from .processes import SERVER_CORE, Process, run
from .race import Lane, Pace, race
from .sizes import SIZES, installed
from .traffic import Agent, client, json_calls, json_catalogs, mcp_calls, mcp_catalogs
from .workload import SLOW_SECONDS, Json, description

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
    keep: Path | None
    lanes: list[Lane] = field(default_factory=list)

    @cached_property
    def on_api(self) -> list[Contender]:
        found = self.contenders("api")
        if "contextforge" in self.peers:
            found.append(contextforge(self.folder, f"{self.upstream.url}/api"))
        return found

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
    targets: Mapping[str, tuple[float, float]],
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
    """Only FastMCP sets targets here, and ContextForge is slow to start."""
    contenders = bench.contenders("api")
    rounds = [[_start(contender) for contender in contenders] for _ in range(bench.pace.rounds)]
    seconds, megabytes = ([median(each[n][figure] for each in rounds) for n in (0, -1)] for figure in (0, 1))
    if len(contenders) > 1:
        yield Row(
            "First answer after start, against FastMCP", " s", seconds[0], seconds[1], 1 / 2, 1 / 3, True
        )
        yield Row("Idle memory, against FastMCP", " MB", megabytes[0], megabytes[1], 1, 1 / 2, True)


def _start(contender: Contender) -> tuple[float, float]:
    with contender.serve() as server:
        drive(server.port, mcp_calls(contender.agent), connections=1, seconds=0)
        seconds = time.perf_counter() - server.started
        time.sleep(1)
        megabytes = server.megabytes()
    click.echo(f"  {contender.name}: {seconds:.2f} s, {megabytes:.0f} MB", err=True)
    return seconds, megabytes


def scale(bench: Bench) -> Iterator[Row]:
    """Each call is for a user picked at random from all that the installation has."""
    url, entrants = f"{bench.upstream.url}/api", []
    with ExitStack() as stack:
        for name, size in SIZES.items():
            own = stack.enter_context(installed(name, url, bench.keep or bench.folder, bool(bench.keep)))
            contender = Contender(f"Toolbooth, {name}", own.serve, size.delegate(own), own.logged_calls)
            entrants.append((contender, [mcp_calls]))
        small, large = (lane.median("cpu") * 1e6 for lane in bench.race(entrants, bench.pace))
    yield Row(
        "CPU for a call in the large installation, against the small", " µs", large, small, 1.2, 1, True
    )


def github(bench: Bench) -> Iterator[Row]:
    """Whole processes are measured, with their imports. FastMCP has its defaults here."""
    if not bench.github or "fastmcp" not in bench.peers:
        click.echo("  Left out: it needs --github and FastMCP.", err=True)
        return
    source = {"kind": "openapi", "spec": str(bench.github), "base_url": f"{bench.upstream.url}/api"}
    policy = {
        "sources": {"github": source},
        "roles": {"everything": {"allowed_tools": ["*"]}},
        "agents": {"bench": {"role": "everything"}},
    }
    ours, theirs = [], []
    for number in range(bench.pace.rounds):
        installation = Installation(bench.folder / f"github-{number}")
        ours.append(installation.apply(policy))
        theirs.append(run([*fastmcp_command("import"), bench.github], FASTMCP_SETTINGS, SERVER_CORE))
    cpu = [median(each.cpu_seconds for each in runs) for runs in (ours, theirs)]
    peak = [median(each.peak_megabytes for each in runs) for runs in (ours, theirs)]
    size = _whole_catalog(installation) / 1e6, int(theirs[0].output) / 1e6
    title = "Importing GitHub's description"
    yield Row(f"{title}: CPU, against FastMCP", " s", cpu[0], cpu[1], 0.5, None, True)
    yield Row(f"{title}: peak memory, under 300 MB", " MB", peak[0], peak[1], 300 / peak[1], None, True)
    yield Row(f"{title}: catalog, under 2 MB", " MB", *size, 2 / size[1], None, True)


def _whole_catalog(installation: Installation) -> int:
    """In bytes, with every tool enabled, as FastMCP's are."""
    tools = json.decode(installation.run("tools", "--json").output)
    installation.apply({"tools": {tool["name"]: {"enabled": True} for tool in tools if not tool["enabled"]}})
    with client(installation.run("key", "create", "bench").output) as session, installation.serve() as server:
        listing: Json = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        answer = session.post(f"{server.url}/mcp", json=listing, timeout=60)
    if (listed := len(answer.json()["result"]["tools"])) < len(tools):
        raise click.ClickException(f"The catalog has only {listed} of {len(tools)} tools.")
    return len(answer.content)


SCENARIOS = {each.__name__: each for each in (calls, catalog, proxy, slow, start, scale, github)}
