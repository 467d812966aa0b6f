"""The policy as a file."""

from pathlib import Path

import click

from .shell import author, open_gateway, printable, say, working


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--dry-run", is_flag=True, help="Print what would change and whom it would affect. Save nothing."
)
@click.option("--prune", is_flag=True, help="Also remove every entry that the file does not name.")
@click.option(
    "--force", is_flag=True, help="Go ahead even if that undoes edits made in the console or the API."
)
@click.option("--comment", "-m", help="What the history should say about this change.")
def apply(file: Path, dry_run: bool, prune: bool, force: bool, comment: str | None) -> None:
    """Apply a policy file, all of it or nothing."""
    from ..audit.summaries import fold
    from ..gateway.changes.commit import commit
    from ..gateway.changes.files import draft_from
    from ..gateway.changes.proposal import prepare
    from .report import announce, full_report

    gateway = open_gateway()
    with (
        working(f"Reading {file.name} and its sources"),
        draft_from(gateway, file, author(), prune=prune) as draft,
    ):
        draft.force, draft.comment = force, comment or draft.comment
        proposal = (prepare if dry_run else commit)(gateway, draft)
    if dry_run:
        click.echo(printable(full_report(gateway, proposal)))
        say("This was a dry run. Nothing was saved.")
    else:
        announce(proposal)
        if proposal.user_changes:  # There may be very many, and a server would be slow until it caught up.
            with working("Summarising the log"):
                fold(gateway.store, batch=10_000)


@click.command()
def export() -> None:
    """Print the policy as a file that apply takes."""
    from ..gateway.changes.files import export_policy

    with working("Exporting"):
        text = export_policy(open_gateway())
    click.echo(text.encode(), nl=False)


@click.command()
def schema() -> None:
    """Print the JSON Schema of a policy file, for editors."""
    import json

    from ..policy.document import file_schema

    click.echo(json.dumps(file_schema(), indent=2))
