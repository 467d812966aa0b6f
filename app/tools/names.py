"""Words in names, and the final names and wire names of a source's tools."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from .definition import Definition

MAX_WIRE_NAME = 46
JOINING_WORDS = frozenset({"and", "as", "at", "by", "for", "from", "in", "of", "on", "or", "to", "with"})

_FILLER = (JOINING_WORDS - {"and", "or"}) | {"a", "an", "the", "api", "using"}
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])(?![A-Z]s(?![a-z])|Pv[46])(?!(?<=O)Auth)")
_WORD = re.compile(r"[^\W_]+")
_PARAMETER = re.compile(r"\{([^{}]*)\}")
_IRREGULAR = {"people": "person", "children": "child", "indices": "index", "analyses": "analysis"} | {
    f"{word}s": word for word in ("cache", "cookie", "movie", "api", "emoji", "uri", "cpu", "menu", "sku")
}
_NOT_PLURAL = re.compile(r".{0,2}|.*(?:ss|us|is)|alias|canvas|dns|https|news|series|sms|tls")


def words(text: str) -> list[str]:
    """`getHTTPServerIDs` and `get-http_server ids` both give get, http, server, ids."""
    return _WORD.findall(_HUMP.sub(" ", text).lower())


def snake(text: str) -> str:
    return "_".join(words(text))


def singular(word: str) -> str:
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if not word.endswith("s") or _NOT_PLURAL.fullmatch(word):
        return word
    if word.endswith("ies") and len(word) > 4:
        return f"{word[:-3]}y"
    return word[:-2] if word.endswith(("sses", "xes", "ches", "shes", "tuses", "iases")) else word[:-1]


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
    frequency = Counter(word for parts in spelled.values() for word in set("_".join(parts).split("_")))
    short = {origin: _shorten(parts, frequency) for origin, parts in spelled.items()}
    wanted = Counter(name.lower() for name in short.values())
    wire_names = {}
    # Whole names go first, and a shortened one is used only where it cannot be taken for another tool's.
    for origin in sorted(names, key=lambda origin: short[origin] != "_".join(spelled[origin])):
        name = short[origin]
        clear = name == "_".join(spelled[origin]) or wanted[name.lower()] == 1
        usable = clear and len(name) <= MAX_WIRE_NAME and _ascii(names[origin]).isascii()
        wire_names[origin] = _claim(
            [name] if usable and name.lower() not in used else _hashed(name, names[origin]), used
        )
    return wire_names


def _ascii(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))


def _spell(name: str, prefix: bool) -> list[str]:
    source, *rest = (re.sub(r"[^A-Za-z0-9_-]+", "_", part) for part in _ascii(name).split("."))
    return [source, *rest] if prefix or not "_".join(rest)[:1].isalpha() else rest


def _shorten(parts: list[str], frequency: Counter[str]) -> str:
    """Drop repeated words, then filler, then up to two of the words that most of the source's tools have."""
    if len(whole := "_".join(parts)) <= MAX_WIRE_NAME:
        return whole
    pieces = [(word, place) for part in parts for place, word in enumerate(words(part))]
    kept = {index: word for index, (word, _) in enumerate(pieces)}
    stems = [singular(word) for word in kept.values()]
    repeated = [index for index in kept if stems[index] in stems[:index]]
    filler = [index for index in kept if index and kept[index] in _FILLER]
    inner = [index for index in list(kept)[:-1] if pieces[index][1] and index not in repeated + filler]
    common = sorted(
        (index for index in inner if frequency[kept[index]] > 1), key=lambda index: -frequency[kept[index]]
    )
    for index in repeated + filler + common[:2]:
        if len("_".join(kept.values())) <= MAX_WIRE_NAME:
            break
        kept.pop(index, None)
    return "_".join(kept.values())


def _hashed(wire_name: str, name: str) -> Iterator[str]:
    for attempt in count():
        mark = hashlib.sha256(f"{name}{attempt}".encode()).hexdigest()[:4]
        yield f"{wire_name[: MAX_WIRE_NAME - 5].rstrip('_-')}_{mark}"
