"""The command line. Commands import the product only when they run, so that `--help` answers at once."""

from typing import Any

import click

from .. import __version__
from ..errors import ToolboothError
from . import keys, log, policy, serve, sources, staff, tools, upkeep
from .shell import printable


class _Main(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ToolboothError as error:
            raise click.ClickException(printable(f"{error.message} {error.private}".strip())) from None


_COMMANDS = [
    *(serve.serve, serve.demo, policy.apply, policy.export, policy.schema, tools.tools, tools.explain),
    *(sources.source, keys.key, staff.staff, log.log, upkeep.backup, upkeep.rotate_secret_key),
]
_HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


@click.group(cls=_Main, commands=_COMMANDS, context_settings=_HELP)
@click.version_option(__version__, prog_name="toolbooth")
def main() -> None:
    """Govern which tools AI agents may use."""
