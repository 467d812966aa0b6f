"""Running the server."""

import click

port_option = click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@port_option
@click.option(
    "--workers", default=1, show_default=True, type=click.IntRange(1), help="One for each core to use."
)
def serve(host: str, port: int, workers: int) -> None:
    """Run the console and the gateway."""
    from ..server import run

    run(host, port, workers)


commands = [serve]
