"""A source's entry in a draft: who may set what, and which secrets stay with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...policy.document import Policy
from ...policy.fields import is_url, origin_of
from ...policy.placeholders import conceal, placeholders, reveal, texts_of
from ...policy.problems import InvalidPolicy, Problem, validated
from ...policy.sources import CREDENTIALS, GOVERNING, UPLOAD, SourceConfig
from ..live import Live
from .draft import Draft, Via

# What the console may change on a source that runs code here or reads this machine's files.
OPEN_TO_CONSOLE = GOVERNING | {"trust_hints", "disabled_modules"}


@dataclass(frozen=True)
class SourceChange:
    config: SourceConfig  # With placeholders.
    revealed: SourceConfig
    values: dict[str, str]
    moved: bool  # Whether it was pointed at another origin by other means than a file.
    cleared: str  # Why credentials were dropped, if any were.


def resolve_source(name: str, config: SourceConfig, draft: Draft, live: Live) -> SourceChange:
    current, from_file = live.snapshot.policy.sources.get(name), draft.via is Via.FILE
    entry = config.plain()
    templates = texts_of(
        entry if from_file or draft.restores is not None else current.plain() if current else {}
    )
    entry, typed = conceal(name, entry, templates)
    values = live.secrets.get(name, {}) | draft.environment.get(name, {}) | typed
    whole, moved, astray = entry, False, set[str]()
    if not from_file:
        entry = _only_credentials_in(entry, set(values))
        if current:
            old, new = live.lines[name].config, _revealed(name, entry, values)
            moved = origin_of(old.upstream or "") != origin_of(new.upstream or "")
            strays = _routes(entry, new) - _routes(current.plain(), old)
            astray = {key for key, *_ in strays} - typed.keys()
            entry = _only_credentials_in(entry, values.keys() - astray)
    config, revealed = _config(name, entry), _revealed(name, entry, values)
    if not from_file and (revealed.file_only or (current and live.lines[name].config.file_only)):
        _check_open_to_console(name, current, config, live.secrets.get(name, {}), values)
    if revealed.kind != "mcp" and not _is_anchored(revealed.location):
        raise InvalidPolicy(
            [Problem(("sources", name), "A path that comes from a variable must be absolute.")]
        )
    kept = {key: values[key] for key in placeholders(entry)}
    why = "They were given for another origin" if astray else "They are no longer stored"
    return SourceChange(config, revealed, kept, moved, cleared=why if entry != whole else "")


def _config(name: str, entry: dict[str, Any]) -> SourceConfig:
    return validated(Policy, {"sources": {name: entry}}).sources[name]


def _revealed(name: str, entry: dict[str, Any], values: dict[str, str]) -> SourceConfig:
    unset = {key: path for key, path in placeholders(entry).items() if key not in values}
    if unset:
        message = "{} is not set in the environment, and no value is stored for it."
        raise InvalidPolicy(
            [Problem(("sources", name, *path), message.format(key)) for key, path in unset.items()]
        )
    return reveal(name, _config(name, entry), values)


def _routes(entry: dict[str, Any], revealed: SourceConfig) -> set[tuple[str, str, str]]:
    """Each placeholder, with the origin that is sent its value and the upstream that it opens."""
    upstream, client = revealed.upstream or "", getattr(revealed, "oauth_client", None)
    receivers = dict.fromkeys(("spec", "path"), revealed.location)
    receivers["oauth_client"] = client.token_url if client else ""
    return {
        (key, origin_of(receivers.get(field, upstream)), origin_of(upstream))
        for field, value in entry.items()
        for key in placeholders({field: value})
    }


def _only_credentials_in(entry: dict[str, Any], allowed: set[str]) -> dict[str, Any]:
    def keeps(value: Any) -> bool:
        return placeholders({"": value}).keys() <= allowed

    kept = {key: value for key, value in entry.items() if key not in CREDENTIALS or keeps(value)}
    for key in {"headers", "query"} & entry.keys() - kept.keys():
        kept[key] = {name: value for name, value in entry[key].items() if keeps(value)}
    return kept


def _check_open_to_console(
    name: str,
    current: SourceConfig | None,
    config: SourceConfig,
    stored: dict[str, str],
    values: dict[str, str],
) -> None:
    if (
        current is None
        or stored != values
        or current.model_dump(exclude=OPEN_TO_CONSOLE) != config.model_dump(exclude=OPEN_TO_CONSOLE)
    ):
        message = (
            "A source that runs code on this machine or reads its files can be set from a policy file only."
        )
        raise InvalidPolicy([Problem(("sources", name), message)])


def _is_anchored(location: str) -> bool:
    return is_url(location) or location.startswith(UPLOAD) or Path(location).is_absolute()
