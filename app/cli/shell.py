"""What commands share."""

from __future__ import annotations

import gc
import getpass
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

import click

from ..wording import one_line

if TYPE_CHECKING:
    from ..gateway.gateway import Gateway


def open_gateway() -> Gateway:
    """The installation that the environment names. It is closed when the command ends."""
    from ..gateway.gateway import Gateway
    from ..settings import Settings

    gc.set_threshold(200_000)  # A command makes many objects and few cycles.
    return click.get_current_context().with_resource(closing(Gateway(Settings.from_environment())))


def author() -> str:
    """Who the log says ran the command."""
    with suppress(KeyError, OSError):
        return f"cli:{getpass.getuser()}"
    return "cli"


def say(text: str) -> None:
    """Anything but a result goes to standard error."""
    click.echo(printable(text), err=True)


def printable(text: str) -> str:
    return "\n".join(map(one_line, text.split("\n")))


@contextmanager
def working(text: str) -> Iterator[None]:
    """A spinner for as long as the block takes, if a person is watching."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(text)):
        yield


@contextmanager
def progress_bar(label: str, *, hidden: bool = False) -> Iterator[Callable[[int], None]]:
    """Gives a function to tell the percentage done. Nothing is drawn unless a person is watching."""
    hidden = hidden or not sys.stderr.isatty()
    with click.progressbar(length=100, label=label, file=sys.stderr, hidden=hidden) as bar:
        yield lambda percent: bar.update(percent - bar.pos)


def echo_table(headings: list[str], rows: list[list[str]]) -> None:
    lines = [[printable(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
