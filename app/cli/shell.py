"""What commands share."""

from __future__ import annotations

import getpass
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ..gateway.gateway import Gateway


def open_gateway() -> Gateway:
    """The installation that the environment names. It is closed when the command ends."""
    from ..gateway.gateway import Gateway
    from ..settings import Settings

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
    """Text from upstreams and agents must not be able to drive the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)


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


def echo_table(headings: list[str], rows: list[list[str]]) -> None:
    lines = [[printable(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
