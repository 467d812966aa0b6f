"""Exporting, verifying and pruning the log."""

import sys
from collections.abc import Callable
from typing import Any, BinaryIO

import click

from ..errors import ToolboothError
from .shell import author, open_gateway, printable, progress_bar, say

_FILTERS = {
    "kind": "call, change, confirmation or sign_in.",
    "outcome": "ok, refused, held, started or error.",
    "reason": "Such as not_in_role or policy_changed.",
    "staff": "The member of staff who acted.",
    "agent": "The agent that called.",
    "user": "The user that it acted for.",
    "account": "The account that the call concerned.",
    "role": "The agent's role at the time.",
    "tool": "A name, or a pattern with *.",
    "call-id": "All entries about one call.",
    "only": "answers: one entry for each answer to a call.",
    "since": "Like 24h, 2026-03-31 or 2026-03-31T14:30Z.",
    "until": "Likewise. A date includes its whole day.",
}


def _filter_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for name, text in reversed(_FILTERS.items()):
        command = click.option(f"--{name}", help=text)(command)
    return command


@click.group()
def log() -> None:
    """Export, verify and prune the log."""


@log.command()
@click.option("--format", default="jsonl", show_default=True, type=click.Choice(["jsonl", "csv"], False))
@_filter_options
def export(format: str, **filters: str | None) -> None:
    """Print entries, oldest first."""
    from ..audit.export import export
    from ..audit.filters import Filter

    wanted, gateway = Filter.parse(filters), open_gateway()
    with progress_bar("Exporting", hidden=sys.stdout.isatty()) as progress:
        for chunk in export(gateway.store, gateway.log, wanted, format, author(), progress):
            click.echo(chunk, nl=False)


@log.command()
@click.option("--checkpoint", type=click.File("rb"), help="A file that `log checkpoint` wrote earlier.")
def verify(checkpoint: BinaryIO | None) -> None:
    """Find any entry that was edited, removed, inserted or moved."""
    from ..audit.verify import Checkpoint, verify

    against = Checkpoint.parse(checkpoint.read(4096)) if checkpoint else None
    with progress_bar("Verifying") as progress:
        verdict = verify(open_gateway().store, against, lambda so_far: progress(so_far.percent))
    for problem in verdict.problems:
        click.echo(printable(problem.message))
    if verdict.problems:
        first = verdict.problems[0].entry_id
        raise ToolboothError(f"The log has been tampered with, first at entry {first}.")
    pruned = f" Those up to number {verdict.pruned_id} were pruned." if verdict.pruned_id else ""
    click.echo(f"The log is intact. Entries checked: {verdict.checked}.{pruned} {verdict.note or ''}".strip())


@log.command()
def checkpoint() -> None:
    """Print a line to keep elsewhere, for `log verify --checkpoint`."""
    from ..audit.verify import checkpoint

    click.echo(checkpoint(open_gateway().store))


@log.command()
@click.option("--older-than", required=True, help="Like 90d.")
def prune(older_than: str) -> None:
    """Delete old entries for good. The rest still verify."""
    from .. import clock
    from ..audit.prune import prune

    before = clock.now() - clock.parse_duration(older_than)
    with progress_bar("Pruning") as progress:
        removed = prune(open_gateway().store, before, author(), progress=progress)
    say(f"Entries pruned: {removed}. None is left from before {before:%Y-%m-%d %H:%M:%S} UTC.")
