"""Agents' keys."""

import click

from ..errors import ToolboothError
from ..wording import existing
from .shell import author, echo_table, open_gateway, say


@click.group()
def key() -> None:
    """Make, list and revoke agents' keys."""


@key.command()
@click.argument("agent")
@click.option("--scope", "scopes", multiple=True, help="A scope that the key holds. May be repeated.")
@click.option(
    "--account", "accounts", multiple=True, help="An account that the key is limited to. May be repeated."
)
@click.option("--user", help="Always act for this user.")
@click.option("--delegate", is_flag=True, help="Act for the user named in X-On-Behalf-Of.")
@click.option("--expires", default="90d", show_default=True, help="How long the key lives.")
def create(
    agent: str,
    scopes: tuple[str, ...],
    accounts: tuple[str, ...],
    user: str | None,
    delegate: bool,
    expires: str,
) -> None:
    """Print a new key, once."""
    from ..clock import parse_duration
    from ..identity.keys import KeyOptions, create_key

    gateway = open_gateway()
    options = KeyOptions(scopes, accounts, user, delegate, parse_duration(expires))
    click.echo(create_key(gateway.store, gateway.log, agent, options, author()))


@key.command()
@click.argument("key_or_prefix")
def revoke(key_or_prefix: str) -> None:
    """Revoke an agent's key or a staff token, from the very next request."""
    from ..identity.keys import revoke_key
    from ..identity.staff import revoke_token
    from ..identity.tokens import PREFIX_LENGTH

    gateway = open_gateway()
    if revoked := revoke_key(gateway.store, gateway.log, key_or_prefix, author()):
        say(f"Key {revoked.prefix} of agent {revoked.agent} is revoked.")
    elif revoke_token(gateway.store, gateway.log, key_or_prefix, author()):
        say("The staff token is revoked.")
    else:
        raise ToolboothError(f"There is no such key. Give it whole, or its first {PREFIX_LENGTH} characters.")


@key.command(name="list")
@click.argument("agent", required=False)
def list_keys(agent: str | None) -> None:
    """List keys by their prefixes."""
    from ..identity.keys import fault_of, keys_where
    from ..store.models.access import Key

    gateway = open_gateway()
    keys = keys_where(gateway.store, *[Key.agent == agent] if agent else [])
    if agent and not keys:  # A removed agent still has its revoked ones.
        existing("agent", agent, gateway.snapshot().policy.agents)
    rows = [
        [
            each.prefix,
            each.agent,
            (fault_of(each) or "active").removeprefix("key_"),
            f"{each.expires_at:%Y-%m-%d}",
            each.user or ("(delegates)" if each.delegates else ""),
            ",".join(each.scopes),
            ",".join(each.accounts),
        ]
        for each in keys
    ]
    echo_table(["PREFIX", "AGENT", "STATE", "EXPIRES", "USER", "SCOPES", "ACCOUNTS"], rows)
