"""The people who sign in to the console."""

import sys

import click

from ..errors import ToolboothError
from .shell import author, echo_table, open_gateway, say

_from_stdin = click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")


@click.group()
def staff() -> None:
    """Add, list and remove staff, and make their tokens."""


@staff.command()
@click.argument("name")
@click.option("--as", "role", required=True, type=click.Choice(["admin", "approver", "auditor"], False))
@_from_stdin
def add(name: str, role: str, password_stdin: bool) -> None:
    """Add someone who signs in with a password."""
    from ..identity.staff import StaffRole, add_staff, check_new_name

    gateway = open_gateway()
    with gateway.store.read() as session:
        check_new_name(session, name)
    added = add_staff(gateway.store, gateway.log, name, StaffRole(role), _password(password_stdin), author())
    say(f"Added {added.name} as {role}.")


@staff.command()
@click.argument("name")
@click.option("--expires", default="90d", show_default=True, help="How long the token lives.")
def token(name: str, expires: str) -> None:
    """Print a new token for the API, once."""
    from ..clock import parse_duration
    from ..identity.staff import create_token

    gateway = open_gateway()
    click.echo(create_token(gateway.store, gateway.log, name, author(), parse_duration(expires)))


@staff.command(name="list")
def list_staff() -> None:
    """List everyone, with the prefixes of their tokens."""
    from ..identity.staff import all_staff, tokens_of

    store = open_gateway().store
    rows = []
    for each in all_staff(store):
        prefixes = ",".join(token.prefix for token in tokens_of(store, each.name))
        rows.append([each.name, each.role, each.signs_in_with, prefixes])
    echo_table(["NAME", "ROLE", "SIGNS IN WITH", "TOKENS"], rows)


@staff.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove someone, with their sessions and tokens."""
    from ..identity.staff import remove_staff

    gateway = open_gateway()
    remove_staff(gateway.store, gateway.log, name, author())
    say(f"Removed {name}.")


@staff.command()
@click.argument("name")
@_from_stdin
def password(name: str, password_stdin: bool) -> None:
    """Set someone's password. That ends their sessions and lifts a lock-out."""
    from ..identity.staff import named, set_password

    gateway = open_gateway()
    with gateway.store.read() as session:
        named(session, name)
    set_password(gateway.store, gateway.log, name, _password(password_stdin), author())
    say(f"Changed the password of {name}.")


@staff.command()
@click.argument("name")
def reset_two_step(name: str) -> None:
    """Turn off two-step sign-in for someone who has lost their device."""
    from ..identity import totp

    gateway = open_gateway()
    totp.disable(gateway.store, gateway.log, name, author())
    say(f"Two-step sign-in is off for {name}.")


def _password(from_stdin: bool) -> str:
    if not from_stdin:
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    password = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape").rstrip("\r\n")
    if not password.isprintable():  # It could never be typed into the form.
        raise ToolboothError("Give the password as one line of UTF-8 text.")
    return password
