"""Following changes upstream."""

import click

from .shell import author, open_gateway, printable, working


@click.group()
def source() -> None:
    """Read a source again, or accept what has changed in it."""


@source.command()
@click.argument("name")
def refresh(name: str) -> None:
    """Read the source again. New and changed tools from a URL or a command wait for review."""
    from ..gateway.changes.draft import Via
    from ..gateway.changes.refresh import refresh_source
    from .report import announce

    with working(f"Reading {name}"):
        proposal = refresh_source(open_gateway(), name, author(), Via.COMMAND)
    announce(proposal)


@source.command()
@click.argument("name")
@click.option("--dry-run", is_flag=True, help="Print whom it would affect. Save nothing.")
def accept(name: str, dry_run: bool) -> None:
    """Put the source's new and changed tools in force."""
    from ..gateway.changes.commit import commit
    from ..gateway.changes.draft import Draft, Via
    from ..gateway.changes.proposal import prepare
    from .report import announce, full_report

    gateway = open_gateway()
    draft = Draft(
        author=author(), via=Via.COMMAND, accept={name: None}, comment=f"Accept the changes in {name}"
    )
    if dry_run:
        click.echo(printable(full_report(gateway, prepare(gateway, draft))))
    else:
        announce(commit(gateway, draft))
