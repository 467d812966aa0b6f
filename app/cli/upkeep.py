"""Looking after an installation's database and secret key."""

import sys
from pathlib import Path

import click

from ..errors import ToolboothError
from .shell import author, open_gateway, say, working


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy the SQLite database to a new file. A server may be running."""
    from ..audit.entry import Entry, Kind, Outcome

    gateway = open_gateway()
    if not gateway.store.database.is_sqlite:
        raise ToolboothError("The data is in PostgreSQL. Back it up with pg_dump.")
    if file.exists():
        raise ToolboothError(f"{file} exists already. Give a new name.")
    try:
        with working("Copying"):
            gateway.store.database.copy_to(file)
    except OSError as error:
        raise ToolboothError(f"Cannot write {file}: {error.strerror}.") from None
    gateway.log.write(Entry(kind=Kind.CHANGE, outcome=Outcome.OK, reason="backed_up", staff=author()))
    say(f"Copied the database, at revision {gateway.store.stamp().revision}, to {file}.")
    say("The copy cannot be used without the secret key, which is not in it.")


@click.command("rotate-secret-key")
def rotate_secret_key() -> None:
    """Encrypt everything anew, under another secret key.

    If TOOLBOOTH_SECRET_KEY is set, the new key is read from standard input. Otherwise one is generated in
    the home folder. Running servers refuse all requests until they are restarted with it.
    """
    from ..gateway.rotation import rotate_key

    gateway = open_gateway()
    new_key = _ask_for_key().removeprefix("\ufeff").strip() if gateway.settings.secret_key else None
    with working("Encrypting"):
        rotate_key(gateway.store, gateway.log, new_key, author())
    first = "Set TOOLBOOTH_SECRET_KEY to it" if new_key else f"Back it up from {gateway.settings.home}"
    say(f"The new secret key is in force. {first}, and restart every server.")


def _ask_for_key() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline()
    return str(click.prompt("New secret key", hide_input=True, confirmation_prompt=True, err=True))
