"""The command line. Each module here lists its `commands`, and imports the product only inside them,
so that `--help` answers at once."""

import importlib
import pkgutil
from typing import Any

import click

from .. import __version__
from ..errors import ToolboothError
from .shell import printable


class _Main(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ToolboothError as error:
            raise click.ClickException(printable(f"{error.message} {error.private}".strip())) from None


@click.group(cls=_Main, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="toolbooth")
def main() -> None:
    """Govern which tools AI agents may use."""


for _module in pkgutil.iter_modules(__path__):
    for _command in getattr(importlib.import_module(f"{__name__}.{_module.name}"), "commands", ()):
        main.add_command(_command)
