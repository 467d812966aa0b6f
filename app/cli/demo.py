"""Trying the product."""

import click

from .serve import port_option


@click.command()
@port_option
def demo(port: int) -> None:
    """Run a sample shop behind a throwaway installation."""
    from ..demo import run

    run(port)


commands = [demo]
