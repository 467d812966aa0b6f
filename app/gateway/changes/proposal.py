"""A draft worked out against the current revision: valid, with its sources read, and not yet saved."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...errors import ToolboothError
from ...identity.keys import is_working, keys_where
from ...identity.users import compare_users, digest_of
from ...policy import checks
from ...policy.document import Policy, PolicyFile, UserConfig
from ...policy.entries import Change, as_document, compare, entries_of, split, with_entries
from ...policy.problems import InvalidPolicy, Problem, validated
from ...policy.snapshot import Snapshot
from ...sources.base import Found
from ...store.models.access import Key
from ...store.sql import batches
from ...store.store import Store
from ...tools.discovery import Discovery
from ...wording import existing
from ..live import Live
from .conflicts import Conflict, check_conflicts
from .credentials import SourceChange, resolve_source
from .discovering import build_discovery, read_source, shaping
from .draft import Draft, Via

if TYPE_CHECKING:
    from ..gateway import Gateway

DISCOVERIES = "discoveries"  # Named like a section among a revision's changes, though not in the document.
SECRETS = "secrets"  # Likewise, for a source whose stored values changed.
Readings = dict[tuple[str, str, str | None], Found | None]


@dataclass
class Proposal:
    draft: Draft
    before: Snapshot
    after: Snapshot
    changes: list[Change]
    user_changes: list[Change]
    sources: dict[str, SourceChange]  # Those that the draft sets.
    new_secrets: list[str]  # Sources whose stored values change.
    read: list[str]  # Sources that were read for it.
    warnings: list[Problem] = field(default_factory=list)

    @property
    def rediscovered(self) -> list[str]:
        return [
            name
            for name, each in self.after.discoveries.items()
            if each is not self.before.discoveries.get(name)
        ]

    @property
    def changed(self) -> list[str]:
        """The entries of the revision that this would make. With none, it makes no revision."""
        entries = [change.entry for change in self.changes] + [f"sources.{name}" for name in self.new_secrets]
        return [*dict.fromkeys(entries), *(f"{DISCOVERIES}.{name}" for name in self.rediscovered)]

    def revoked_keys(self, store: Store) -> list[Key]:
        agents = self.before.policy.agents.keys() - self.after.policy.agents.keys()
        users = {change.name for change in self.user_changes if change.after is None}
        theirs = [*map(Key.agent.in_, batches(agents)), *map(Key.user.in_, batches(users))]
        return list(
            {key.prefix: key for each in theirs for key in keys_where(store, each, is_working())}.values()
        )


def prepare(gateway: Gateway, draft: Draft, readings: Readings | None = None) -> Proposal:
    """Saves nothing. `readings` keeps what sources answered, so that a second try need not ask again."""
    live = gateway.live()
    before = live.snapshot
    entries, users = _validated(draft)
    configs = as_document(entries).get("sources", {})
    sources = {name: resolve_source(name, config, draft, live) for name, config in configs.items()}
    entries |= {f"sources.{name}": source.config for name, source in sources.items()}
    policy, readings = with_entries(before.policy, entries), {} if readings is None else readings
    discoveries, read = _discover(gateway, draft, live, policy, sources, readings)
    policy = with_entries(before.policy, _with_tool_names(before, entries, discoveries))
    with gateway.store.read() as session:
        proposal = Proposal(
            draft,
            before,
            Snapshot(before.revision + 1, policy, discoveries, before),
            compare(before.policy, policy),
            compare_users(session, users),
            sources,
            [name for name, source in sources.items() if source.values != live.secrets.get(name, {})],
            read,
        )
        edited = [
            entry
            for entry in proposal.changed
            if split(entry)[0] != DISCOVERIES or split(entry)[1] in draft.accept
        ]
        check_conflicts(session, draft, {*edited, *(change.entry for change in proposal.user_changes)})
    for change in proposal.user_changes:
        if draft.seen.get(change.entry) not in (None, digest_of(change.before)):
            raise Conflict({change.entry: "someone else"}, "Nothing was saved.")
    _check(proposal)
    return proposal


def _validated(draft: Draft) -> tuple[dict[str, Any], dict[str, UserConfig | None]]:
    if not draft.comment.replace("\n", "").replace("\r", "").isprintable() or len(draft.comment) > 1000:
        raise InvalidPolicy([Problem(("comment",), "This must be plain text of up to 1,000 characters.")])
    given = validated(PolicyFile, as_document(draft.entries))
    removed = {entry: None for entry in draft.entries if entry.isprintable()}
    entries = {entry: None for entry in removed if not entry.startswith("users.")} | entries_of(given)
    names = (entry.removeprefix("users.") for entry in removed if entry.startswith("users."))
    users = {name: given.users.get(name) for name in names}
    return entries, users


def _discover(
    gateway: Gateway,
    draft: Draft,
    live: Live,
    policy: Policy,
    sources: dict[str, SourceChange],
    readings: Readings,
) -> tuple[dict[str, Discovery], list[str]]:
    for name in (*draft.refresh, *draft.accept):
        existing("source", name, policy.sources)
    found = {name: live.snapshot.discoveries.get(name) for name in policy.sources}
    read = []
    for name in dict.fromkeys([*sources, *draft.refresh]):
        config = sources[name].revealed if name in sources else live.lines[name].config
        previous = found[name] if name in live.lines and live.lines[name].config.kind == config.kind else None
        local = not config.remote and draft.via is not Via.SCHEDULE
        if (
            previous
            and previous.settings == shaping(config)
            and name not in draft.refresh
            and not (local and draft.via is Via.FILE)
        ):
            continue
        key = (name, shaping(config), previous.id if previous else None)
        if key not in readings:
            values = sources[name].values if name in sources else live.secrets.get(name, {})
            readings[key] = read_source(gateway.store, name, config, previous, values.values())
        discovery = previous
        if reading := readings[key]:
            others = {other: each for other, each in found.items() if other != name}
            discovery = build_discovery(gateway.store, name, config, reading, previous, others)
        assert discovery
        if draft.seen.get(name, discovery.digest) != discovery.digest:
            raise ToolboothError(f"The description of {name} has changed since you reviewed it.", "conflict")
        found[name] = discovery.accepting() if local else discovery
        read.append(name)
    return {name: each.accepting(draft.accept.get(name, ())) for name, each in found.items() if each}, read


def _with_tool_names(
    before: Snapshot, entries: dict[str, Any], discoveries: dict[str, Discovery]
) -> dict[str, Any]:
    """Entries for tools take the tool's own spelling. They go if they say nothing, or with their source."""
    spelled: dict[str, Any] = {
        entry: value for entry, value in entries.items() if not entry.startswith("tools.")
    }
    for source in before.discoveries.keys() - discoveries.keys():
        theirs = before.discoveries[source].by_name
        spelled |= {
            f"tools.{name}": None
            for name in before.policy.tools
            if name in theirs or name.startswith(f"{source}.")
        }
    configs = {split(entry)[1]: value for entry, value in entries.items() if entry.startswith("tools.")}
    real = _spellings(discoveries) if configs else {}
    seen: dict[str, str] = {}
    for name, config in sorted(configs.items(), key=lambda pair: pair[1] is not None):
        proper = real.get(name.lower(), name)
        if config and seen.setdefault(proper, name) != name:
            raise InvalidPolicy([Problem(("tools", name), f"This is the same tool as {seen[proper]}.")])
        spelled[f"tools.{proper}"] = config if config and config.plain() else None
    return spelled


def _spellings(discoveries: dict[str, Discovery]) -> dict[str, str]:
    definitions = [each for discovery in discoveries.values() for each in discovery.definitions]
    return {name.lower(): each.name for each in definitions for name in (each.name, each.wire_name)}


def _check(proposal: Proposal) -> None:
    before, after, draft = proposal.before, proposal.after, proposal.draft
    errors, lenient = list(checks.broken_references(after)), list(checks.stray_references(before, after))
    # A rollback restores entries whose tools may have gone, and an upstream's removal cannot be refused.
    (proposal.warnings if draft.restores is not None else errors).extend(lenient)
    for problem in checks.broken_expectations(before, after):
        unavoidable = not proposal.changes and not draft.accept and problem.path[-1] == "may"
        (proposal.warnings if unavoidable else errors).append(problem)
    if errors:
        raise InvalidPolicy(errors)
    proposal.warnings += [*_credential_warnings(proposal), *checks.warnings(before, after)]


def _credential_warnings(proposal: Proposal) -> Iterator[Problem]:
    for name, source in proposal.sources.items():
        if source.cleared:
            message = f"Its credentials are cleared. {source.cleared}, so enter them again."
            yield Problem(("sources", name), message)
