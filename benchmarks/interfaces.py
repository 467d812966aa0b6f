"""Time every page, route and command: `python -m benchmarks.interfaces --help`."""

import os
from pathlib import Path

import click

from .commands import time_commands
from .processes import LOAD_CORE, scratch
from .sizes import SIZES, installed, keep_option
from .timing import Stopwatch
from .upstream import upstream
from .visits import Visits

PARTS = ("http", "commands")


@click.command()
@click.argument("sizes", nargs=-1, type=click.Choice(list(SIZES)))
@click.option("--database-url", default="", help="A PostgreSQL server on which databases may be created.")
@keep_option
@click.option("--part", "parts", multiple=True, type=click.Choice(PARTS), default=PARTS)
@click.option("--only", default="", help="Time only what has this text in its name.")
@click.option("--repeats", default=5, show_default=True, type=click.IntRange(0, 20), help="After the first.")
def interfaces(
    sizes: tuple[str, ...],
    database_url: str,
    keep: Path | None,
    parts: tuple[str, ...],
    only: str,
    repeats: int,
) -> None:
    """Print a Markdown table for each size, worst first. What is over its limit is in bold."""
    os.sched_setaffinity(0, [LOAD_CORE])
    with scratch() as folder, upstream() as behind:
        for name in sizes or SIZES:
            watch = Stopwatch(repeats, only)
            with installed(
                name, f"{behind.url}/api", keep or folder, bool(keep), database_url
            ) as installation:
                try:
                    if "http" in parts:
                        with installation.serve() as server:
                            Visits(watch, installation, server.url).time_all()
                    if "commands" in parts:
                        time_commands(watch, installation)
                finally:
                    click.echo(f"## {installation.folder.name}\n\n{watch.report()}")


if __name__ == "__main__":
    interfaces()
