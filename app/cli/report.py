"""A proposal in words, for a terminal or a pull request."""

from collections.abc import Iterator
from difflib import unified_diff
from functools import partial
from typing import Any

import click

from ..gateway.changes.proposal import Proposal
from ..gateway.changes.replay import WINDOW, replay
from ..gateway.gateway import Gateway
from ..policy.impact import impact
from ..policy.loosening import loosened
from ..wording import listed, plural
from ..yamltext import as_yaml
from .shell import printable, say

_listed = partial(listed, most=20)


def announce(proposal: Proposal) -> None:
    """What a command says after saving."""
    for line in (*_source_lines(proposal), *(f"Warning: {each}" for each in proposal.warnings)):
        say(line)
    saved = []
    if proposal.changed:
        saved.append(f"Saved revision {proposal.after.revision}: {plural(len(proposal.changed), 'change')}.")
    if proposal.user_changes:
        saved.append(f"Changed {plural(len(proposal.user_changes), 'user')}.")
    click.echo(printable(" ".join(saved) or "Nothing changed."))


def full_report(gateway: Gateway, proposal: Proposal) -> str:
    """Markdown that also reads well as plain text."""
    if not proposal.changed and not proposal.user_changes:
        return "Nothing would change."
    diff = list(_diff_lines(proposal))
    sections = {
        "Changes": ["````diff", *diff, "````"] if diff else [],
        "Sources": [f"- {line.strip()}" for line in _source_lines(proposal)],
        "Impact": list(_impact_lines(proposal)) or ["No role gains or loses a tool."],
        "Loosened": [f"- {each}" for each in loosened(proposal.before, proposal.after)],
        "Keys revoked for good": [
            f"- {key.prefix} of {key.agent}" for key in proposal.revoked_keys(gateway.store)
        ],
        "Replay": list(_replay_lines(gateway, proposal)),
        "Warnings": [f"- {each}" for each in proposal.warnings],
    }
    return "\n\n".join(f"## {title}\n\n" + "\n".join(lines) for title, lines in sections.items() if lines)


def _diff_lines(proposal: Proposal) -> Iterator[str]:
    def lines(entry: str, value: Any) -> list[str]:
        return [] if value is None else as_yaml({entry: value}).splitlines()

    for change in proposal.changes + proposal.user_changes:
        before, after = lines(change.entry, change.before), lines(change.entry, change.after)
        yield from list(unified_diff(before, after, n=len(before), lineterm=""))[3:]
    for name in proposal.new_secrets:
        yield f" # The secrets of source {name} are set."


def _source_lines(proposal: Proposal) -> Iterator[str]:
    for name in proposal.rediscovered:
        found, old = proposal.after.discoveries[name], proposal.before.discoveries.get(name)
        enabled = sum(
            tool.enabled and not tool.definition.unreviewed
            for tool in proposal.after.tools
            if tool.source == name
        )
        yield f"{name}: {plural(len(found.definitions), 'tool')}, {enabled:,} enabled."
        if gone := sorted(old.by_name.keys() - found.by_name.keys()) if old else None:
            yield f"  Removed: {_listed(gone)}"
        yield from (f"  Skipped {line}" for line in found.skipped)
        yield from (f"  {line}" for line in found.notes)
    for name in proposal.read:
        if waiting := [each.name for each in proposal.after.discoveries[name].proposed]:
            yield f"Waiting for review: {_listed(waiting)}. Accept with: toolbooth source accept {name}"


def _impact_lines(proposal: Proposal) -> Iterator[str]:
    for shift in impact(proposal.before, proposal.after):
        who = shift.entry.replace("s.", " ", 1)
        for verb, noun, tools in (
            ("gains", "write", shift.gained_writes),
            ("gains", "read", shift.gained_reads),
            ("loses", "tool", shift.lost),
        ):
            if tools:
                yield f"- {who} {verb} {plural(len(tools), noun)}: {_listed([tool.name for tool in tools])}"


def _replay_lines(gateway: Gateway, proposal: Proposal) -> Iterator[str]:
    past = replay(gateway, proposal)
    yield f"The agents affected made {plural(past.calls, 'call')} in the last {WINDOW.days} days."
    for tally, verdict in (
        (past.newly_refused, "would now be refused"),
        (past.newly_allowed, "would now be allowed"),
        (past.undecidable, "cannot be decided, because a rule needs an argument that the log masked or cut"),
    ):
        for agent, calls in tally.by_agent():
            tools = [each.tool for each in tally.most_common(len(tally.examples)) if each.agent == agent]
            yield f"- {plural(calls, 'call')} by {agent} {verdict}: {_listed(tools)}"
