"""Running the server, for real or to try it."""

import click

_port = click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@_port
@click.option(
    "--workers", default=1, show_default=True, type=click.IntRange(1), help="One for each core to use."
)
def serve(host: str, port: int, workers: int) -> None:
    """Run the console and the gateway."""
    from ..server import run

    run(host, port, workers)


@click.command()
@_port
def demo(port: int) -> None:
    """Run a sample shop behind a throwaway installation."""
    from ..demo import run

    run(port)
