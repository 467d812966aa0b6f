"""Toolbooth beside its peers: `python -m benchmarks.compare --help`."""

import os
from pathlib import Path

import click

from .processes import CORES, LOAD_CORE, scratch
from .race import Lane, Pace
from .scenarios import SCENARIOS, Bench, Row
from .sizes import keep_option
from .tables import table
from .upstream import upstream

FRONTS = ("mcp", "json")
PEERS = ("fastmcp", "contextforge")


@click.command()
@click.argument("scenarios", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--peer", "peers", multiple=True, type=click.Choice([*PEERS, "none"]), default=PEERS)
@click.option("--seconds", default=4.0, show_default=True, type=click.FloatRange(0.1), help="Of each round.")
@click.option("--rounds", default=3, show_default=True, type=click.IntRange(1))
@click.option(
    "--github",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    help="generated/api.github.com.json from the npm package @octokit/openapi.",
)
@keep_option
@click.option(
    "--front", "fronts", multiple=True, type=click.Choice(FRONTS), default=FRONTS, help="Toolbooth's."
)
def compare(
    scenarios: tuple[str, ...],
    peers: tuple[str, ...],
    seconds: float,
    rounds: int,
    github: Path | None,
    keep: Path | None,
    fronts: tuple[str, ...],
) -> None:
    """Run the scenarios, or all of them, and print Markdown tables.

    The id of each server's worker is printed once it is warm. To give py-spy a minute of steady load:

    \b
    calls --peer none --front mcp --rounds 1 --seconds 60
    """
    if len(CORES) < 2:
        raise click.ClickException("The servers and the load need a core each.")
    os.sched_setaffinity(0, [LOAD_CORE])
    rows: list[Row] = []
    details: list[list[str]] = []
    with scratch() as folder, upstream() as behind:
        bench = Bench(folder, behind, peers, fronts, Pace(seconds, rounds), github, keep)
        try:
            for name in scenarios or SCENARIOS:
                click.echo(name, err=True)
                rows += SCENARIOS[name](bench)
                details += [[name, *_details(lane)] for lane in bench.lanes[len(details) :]]
        finally:
            _report(rows, details)


def _report(rows: list[Row], details: list[list[str]]) -> None:
    if rows:
        click.echo(table(["", "Toolbooth", "Other", "Ratio", "Must reach", "Goal"], map(_cells, rows)))
    if details:
        figures = ["Per second", "Range", "CPU each", "Latency", "Server's core", "Load's core"]
        click.echo(table(["Scenario", "Load", *figures], details))


def _cells(row: Row) -> list[str]:
    ratio = row.ours / row.theirs

    def verdict(bound: float | None) -> str:
        if bound is None:
            return ""
        sign, met = ("≤", ratio <= bound) if row.less_is_better else ("≥", ratio >= bound)
        return f"{sign} {bound:.3g} {'met' if met else '**missed**'}"

    figures = [_number(value) + row.unit for value in (row.ours, row.theirs)]
    return [row.title, *figures, _number(ratio), verdict(row.must), verdict(row.goal)]


def _details(lane: Lane) -> list[str]:
    rates = [each.rate for each in lane.rounds]
    return [
        lane.name,
        _number(lane.median("rate")),
        f"{_number(min(rates))} to {_number(max(rates))}",
        f"{_number(lane.median('cpu') * 1e6)} µs",
        f"{_number(lane.median('latency') * 1e3)} ms",
        f"{lane.median('server_core'):.0%}",
        f"{lane.median('load_core'):.0%}",
    ]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


if __name__ == "__main__":
    compare()
