"""Reading a source, naming its tools, and holding back what has changed."""

from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial

from ... import __version__, jsontext
from ...errors import ToolboothError
from ...policy import system
from ...policy.problems import InvalidPolicy, Problem
from ...policy.sources import CREDENTIALS, GOVERNING, SourceConfig
from ...sources import open_source
from ...sources.base import Found
from ...sources.scrubbing import SHORTEST_UNNAMED_SECRET, scrubbed
from ...store.discoveries import known_names, read_upload
from ...store.store import Store
from ...tools.definition import Definition
from ...tools.discovery import Discovery
from ...tools.names import assign_names
from ...tools.sensitive import field_names, is_personal_name


def shaping(config: SourceConfig) -> str:
    """A digest of the settings that make a source's tools what they are. Of credentials, only names count."""
    names = {key: sorted(config.plain().get(key, ())) for key in CREDENTIALS}
    return jsontext.digest(
        [config.kind, config.model_dump(mode="json", exclude={*GOVERNING, *CREDENTIALS, "env"}), names]
    )


def read_source(
    store: Store, name: str, config: SourceConfig, previous: Discovery | None, hidden: Collection[str]
) -> Found | None:
    """None if nothing that the tools are built from has changed. `hidden` has the stored values."""
    same = previous and (previous.settings, previous.version) == (shaping(config), __version__)
    with closing(open_source(name, config, store.settings, partial(read_upload, store))) as source:
        try:
            found = source.discover(previous.digest if previous and same else None)
        except ToolboothError as error:
            cause = scrubbed(
                f"{error.message} {error.private}".strip(), [*source.secrets(), *_telling(hidden)]
            )
            raise InvalidPolicy([Problem(("sources", name), cause)]) from None
        secrets = list(source.secrets())
    if found is None:
        return None
    texts = scrubbed(
        {"title": found.title, "skipped": found.skipped, "notes": found.notes}, [*secrets, *_telling(hidden)]
    )
    return replace(found, definitions=[_without(secrets, each) for each in found.definitions], **texts)


def _telling(values: Collection[str]) -> list[str]:
    return [value for value in values if len(value) >= SHORTEST_UNNAMED_SECRET]


def _without(secrets: list[str], definition: Definition) -> Definition:
    """A description that was fetched with credentials may quote them, as an example or a default."""
    if not secrets:
        return definition
    shown = [definition.description, jsontext.Raw(definition.published)]
    if scrubbed(shown, secrets) is shown:
        return definition
    description, schema = scrubbed([definition.description, jsontext.loads(definition.published)], secrets)
    return replace(definition, description=description, published=jsontext.dumps(schema))


def build_discovery(
    store: Store,
    name: str,
    config: SourceConfig,
    found: Found,
    previous: Discovery | None,
    others: dict[str, Discovery | None],
) -> Discovery:
    """`others` has every other source, with None for one that has yet to be read."""
    taken = _names_of(system.definitions(), *(each.definitions for each in others.values() if each))
    foreign = {source.lower() for source in others} | {system.SOURCE}
    definitions, skipped = [], list(found.skipped)
    for definition in found.definitions:
        if definition.name.lower() in taken or definition.name.partition(".")[0].lower() in foreign:
            skipped.append(f"{definition.name}: the name belongs to another source.")
        else:
            definitions.append(definition)
    with store.read() as session:
        known = known_names(session, name)
    free = {
        origin: names for origin, names in known.items() if taken.isdisjoint(each.lower() for each in names)
    }
    named = assign_names(definitions, prefix=config.prefix, known=free, taken=taken)
    discovery = Discovery(
        digest=found.digest,
        settings=shaping(config),
        version=__version__,
        title=found.title,
        skipped=skipped,
        notes=found.notes,
        personal=_likely_personal(found),
        definitions=tuple(sorted(named, key=lambda each: each.name)),
    )
    # If the description is one that was accepted, the differences are of our own making.
    if previous is None or (previous.digest == found.digest and not previous.proposed):
        return discovery
    return discovery.held_against(previous)


def _likely_personal(found: Found) -> list[str]:
    schemas = {each.published for each in found.definitions}
    names = found.answer_fields.union(*(field_names(jsontext.loads(each)) for each in schemas))
    return sorted(filter(is_personal_name, names))


def _names_of(*groups: Iterable[Definition]) -> set[str]:
    return {name.lower() for group in groups for each in group for name in (each.name, each.wire_name)}
