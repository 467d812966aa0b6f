"""The final names and wire names of a source's tools."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations, count

from .definition import Definition
from .words import ALSO_NOUNS, ARTICLES, JOINING_WORDS, VERBS, singular, unaccented, words

MAX_WIRE_NAME = 46

_ROOM_BEFORE_HASH = MAX_WIRE_NAME - 5
_FILLER = (JOINING_WORDS - {"and", "or"}) | ARTICLES | {"api", "using"}
_PARAMETER = re.compile(r"\{([^{}]*)\}")


def assign_names(
    definitions: Sequence[Definition],
    *,
    prefix: bool,
    known: Mapping[str, tuple[str, str]],
    taken: Collection[str],
) -> list[Definition]:
    """Give each tool its final name and wire name, whatever order the tools come in.

    `known` has the two names of every origin that the source ever had. They never pass to another tool.
    `taken` has the names and wire names of all other tools, in lower case.
    """
    final = _remembered({tool.origin for tool in definitions}, known)
    used = {*taken, *(name.lower() for pair in known.values() for name in pair)}
    new = sorted((tool for tool in definitions if tool.origin not in final), key=_seniority)
    names = _names(new, used)
    wire_names = _wire_names(names, prefix, used)
    final |= {origin: (name, wire_names[origin]) for origin, name in names.items()}
    return [
        replace(tool, name=final[tool.origin][0], wire_name=final[tool.origin][1]) for tool in definitions
    ]


def _remembered(origins: set[str], known: Mapping[str, tuple[str, str]]) -> dict[str, tuple[str, str]]:
    """Renaming a path parameter changes a tool's origin, but not the operation that it stands for."""
    by_shape = {_PARAMETER.sub("{}", origin): known[origin] for origin in sorted(known.keys() - origins)}
    holders: dict[tuple[str, str], str] = {}
    for origin in sorted(origins, key=lambda origin: (origin not in known, origin)):
        if pair := known.get(origin) or by_shape.get(_PARAMETER.sub("{}", origin)):
            holders.setdefault(pair, origin)
    return {origin: pair for pair, origin in holders.items()}


def _seniority(tool: Definition) -> tuple[int, bool, int, str]:
    """Of tools that want one name, the plainest gets it."""
    return tool.name.count("."), not tool.method.is_read, len(tool.origin.rpartition(" ")[2]), tool.origin


def _claim(candidates: Iterable[str], used: set[str]) -> str:
    name = next(name for name in candidates if name.lower() not in used)
    used.add(name.lower())
    return name


def _names(tools: list[Definition], used: set[str]) -> dict[str, str]:
    first = {tool.name.lower(): tool for tool in reversed(tools)}
    names = {tool.origin: _claim([tool.name], used) for key, tool in first.items() if key not in used}
    for tool in tools:
        if tool.origin not in names:
            names[tool.origin] = _claim(_other_names(tool, first[tool.name.lower()]), used)
    return {tool.origin: names[tool.origin] for tool in tools}


def _other_names(tool: Definition, rival: Definition) -> Iterator[str]:
    """The name with what sets this tool's origin apart, and failing that with a number."""
    said = {singular(word) for word in words(f"{tool.name} {rival.origin if rival is not tool else ''}")}
    verb, _, path = _PARAMETER.sub("", tool.origin).rpartition(" ")
    parameters = [name for name in _PARAMETER.findall(tool.origin) if f"{{{name}}}" not in rival.origin]
    apart = [word for word in words(path) if singular(word) not in said][-3:]
    by = ["by", *words(parameters[-1])] if parameters else []
    how = [word for word in words(verb) if word not in said]
    for extra in filter(None, (apart, by, how, apart + by + how)):
        yield "_".join([tool.name, *extra])
    yield from (f"{tool.name}_{number}" for number in count(2))


def _wire_names(names: dict[str, str], prefix: bool, used: set[str]) -> dict[str, str]:
    spelled = {origin: _spell(name, prefix) for origin, name in names.items()}
    whole = {origin: "_".join(parts) for origin, parts in spelled.items()}
    shortener = _Shortener(whole)
    wire_names = {}
    for origin in sorted(names, key=lambda origin: len(whole[origin]) > MAX_WIRE_NAME):
        plain, options = whole[origin], [whole[origin]]
        if len(plain) > MAX_WIRE_NAME:
            plain, options = shortener.shorten(origin, spelled[origin])
        legible = options if unaccented(names[origin]).isascii() else []
        wire_names[origin] = _claim(chain(legible, _hashed(plain, names[origin])), used)
    return wire_names


def _spell(name: str, prefix: bool) -> list[str]:
    source, *rest = (re.sub(r"[^A-Za-z0-9_-]+", "_", part) for part in unaccented(name).split("."))
    return [source, *rest] if prefix or not "_".join(rest)[:1].isalpha() else rest


class _Shortener:
    def __init__(self, whole: dict[str, str]) -> None:
        self._stems = {origin: set(map(singular, words(name))) for origin, name in whole.items()}
        self._tools_with: dict[str, set[str]] = defaultdict(set)
        for origin, stems in self._stems.items():
            for stem in stems:
                self._tools_with[stem].add(origin)

    def shorten(self, origin: str, parts: list[str]) -> tuple[str, list[str]]:
        """A form that leaves room for a hash, and the forms that need none, the fullest first."""
        lead = [word for part in parts[:-1] for word in words(part)]
        said = lead + words(parts[-1]) or ["tool"]
        verbs = [at for at in range(len(lead), len(said)) if said[at] in VERBS]
        kept = {0, len(said) - 1, *verbs[:1], *(at for at in verbs if said[at] not in ALSO_NOUNS)}
        inner = [at for at in range(len(said)) if at not in kept]
        repeated = {at for at in inner if any(_repeats(said[at], earlier) for earlier in said[:at])}
        empty = repeated | {at for at in inner if said[at] in _FILLER}
        frequency = {
            at: len(self._tools_with[singular(said[at])]) for at in inner if at > 1 and at not in empty
        }
        by_frequency = sorted(frequency, key=lambda at: -frequency[at])
        common = [at for at in by_frequency if at >= len(lead) and frequency[at] > 1][:5]

        def without(dropped: Iterable[int]) -> str:
            return "_".join(said[at] for at in sorted(set(range(len(said))).difference(dropped)))

        drops = [repeated, *(empty.union(more) for size in range(3) for more in combinations(common, size))]
        forms = [form for form in map(without, drops) if len(form) <= MAX_WIRE_NAME]
        bare = [without(empty.union(by_frequency[:size])) for size in range(min(len(by_frequency), 20) + 1)]
        stem = next((form for form in bare if len(form) <= _ROOM_BEFORE_HASH), bare[-1])
        return stem, [form for form in forms if self._is_clear(origin, form.split("_"))]

    def _is_clear(self, origin: str, form: list[str]) -> bool:
        """Whether no other tool answers to these words as well as this one does."""
        alike = set.intersection(*sorted((self._tools_with[singular(word)] for word in form), key=len))
        return all(other == origin or len(self._stems[other]) > len(self._stems[origin]) for other in alike)


def _repeats(word: str, earlier: str) -> bool:
    """As `repo` repeats `repository`, and `claim` repeats `volumeclaims`."""
    return singular(word) == singular(earlier) or (len(word) > 3 and singular(word) in earlier)


def _hashed(stem: str, name: str) -> Iterator[str]:
    if len(stem) > _ROOM_BEFORE_HASH:  # Cut from the source's name and the resource, so that the verb stays.
        stem = f"{stem[:20]}_{stem[21 - _ROOM_BEFORE_HASH :].lstrip('_-')}"
    for attempt in count():
        yield f"{stem.rstrip('_-')}_{hashlib.sha256(f'{name}{attempt}'.encode()).hexdigest()[:4]}"
