"""Looking at tools, and at who may use them."""

import click

from ..wording import suggestion
from .shell import echo_table, open_gateway, printable

_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@_as_json
def tools(as_json: bool) -> None:
    """List every discovered tool."""
    from .. import jsontext

    found = [tool for tool in open_gateway().snapshot().tools if not tool.built_in]
    if as_json:
        described = [
            {
                "name": tool.name,
                "wire_name": tool.wire_name,
                "method": tool.method,
                "enabled": tool.state == "enabled",
                "origin": tool.definition.origin,
                "source": tool.source,
                "state": tool.state,
            }
            for tool in found
        ]
        click.echo(jsontext.dumps(described))
    else:
        rows = [[tool.name, tool.method, tool.state, tool.definition.origin] for tool in found]
        echo_table(["NAME", "METHOD", "STATE", "ORIGIN"], rows)


@click.command()
@click.argument("agent")
@click.argument("tool")
@click.option("--key", metavar="PREFIX", help="The key to go by. Default: the agent's newest that works.")
@click.option("--user", help="The user that the agent acts for.")
@click.option("--account", help="The account that the call concerns.")
@click.option("--arguments", metavar="JSON", help="Also try these against the schema and the role's rules.")
@_as_json
def explain(as_json: bool, **question: str | None) -> None:
    """Say whether an agent may use a tool, and why."""
    from .. import jsontext
    from ..gateway.questions import answer

    gateway = open_gateway()
    snapshot = gateway.snapshot()
    caller, explanation = answer(gateway, snapshot, question)
    if as_json:
        click.echo(jsontext.dumps(explanation.plain()))
        return
    decision = explanation.decision
    lines = [f"{'Allowed' if decision.allowed else f'Refused ({decision.reason})'}. {decision.rule}", ""]
    if decision.reason == "unknown_tool":
        lines[0] += suggestion(question["tool"] or "", (tool.name for tool in snapshot.tools))
    for title, refusal in explanation.steps:
        lines.append(f"  no   {title}: {refusal.rule}" if refusal else f"  yes  {title}")
    if caller.key:
        lines += ["", f"This goes by key {caller.key}."]
    click.echo(printable("\n".join(lines)))
