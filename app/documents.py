"""Reading JSON and YAML files, with errors that say where and why."""

import json
import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import yaml

from . import jsontext
from .errors import ToolboothError

MAX_NESTING = 128
MAX_ALIASED_VALUES = 1_000_000

_WORDS = {
    spelling: value
    for word, value in {"": None, "~": None, "null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
# Digits after a leading zero are a code or a PIN, which reading them as a number would change.
_NUMBER = re.compile(
    r"(?P<whole>[-+]?(?:0|[1-9][0-9]{0,999})|0x[0-9a-fA-F]{1,16}|0o[0-7]{1,22})"
    r"|[-+]?(?:\.[0-9]+|(?:0|[1-9][0-9]*)(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)
_SURROGATE_PAIR = re.compile(r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w")
_ADVICE = {
    r"(?:^|[\s\[,])\*": 'A pattern that starts with * needs quotes, as in "*.get".',
    r"[{\[,].*\$\{": 'Inside braces or brackets, a value with ${...} needs quotes, as in "${NAME}".',
    r"^ *\t": "Indent with spaces, not tabs.",
    r"^```": "Remove the Markdown fence around it.",
    r"\xa0": "The line holds a no-break space, which YAML does not take for a space.",
}
_TOO_DEEP = f"it is nested more than {MAX_NESTING} levels deep"


def read_document(data: bytes, name: str, *, strict: bool = False) -> Any:
    """Parse JSON, or YAML 1.2 into JSON's types. With `strict`, a repeated key is an error."""
    text = ""
    try:
        text = _decode(data)
        return _parse(text, name, strict)
    except _Fault as fault:
        line, why = fault.args
        *_, above, written = ["", "", *text.split("\n", line or 0)[: line or 0]]
        if (
            fault.syntax and ":\xa0" in above
        ):  # That starts a text, which the parser gives up on a line later.
            line, written = line - 1, above
        advice = [
            advice for sign, advice in _ADVICE.items() if fault.syntax and re.search(sign, written[:300])
        ]
        where = f"{name}, line {line}" if line else name
        raise ToolboothError(" ".join([f"{where}: {why}.", *advice[:1]])) from None


def line_of(data: bytes, path: Sequence[str | int]) -> int | None:
    """The line of the deepest part of `path` that the document has."""
    try:
        text = _decode(data)
        builder = _Builder(_json_as_yaml(text) if _looks_like_json(text) else text, located=True)
        value = builder.document()
    except _Fault:
        return None
    line = None
    for part in path:
        key = str(part) if isinstance(value, dict) else part
        if (id(value), key) not in builder.lines:
            break
        line, value = builder.lines[id(value), key], value[key]
    return line


class _Fault(Exception):
    def __init__(self, line: int | None, why: str, *, syntax: bool = False) -> None:
        super().__init__(line, why)
        self.syntax = syntax


def _decode(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise _Fault(data.count(b"\n", 0, error.start) + 1, "this is not UTF-8. Save it as UTF-8") from None


def _looks_like_json(text: str) -> bool:
    return re.match(r"\s*[{\[]", text) is not None


def _json_as_yaml(text: str) -> str:
    """The same document on the same lines, without the two things in JSON that libyaml refuses."""
    return _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text).replace("\t", " ")


def _parse(text: str, name: str, strict: bool) -> Any:
    named_json = name.lower().endswith(".json")
    if not _looks_like_json(text) and not (named_json and text.lstrip().startswith(("/", "`"))):
        return _Builder(text, strict=strict).document()
    try:
        value = jsontext.loads(text)
    except ToolboothError as error:
        # Read as YAML, JSON with a comment or a missing comma can mean something else.
        if named_json or re.match(r'[\s{\[]*"', text):
            raise _json_fault(text, error) from None
        return _Builder(text, strict=strict).document()
    if jsontext.nested_beyond(value, MAX_NESTING):
        raise _Fault(None, _TOO_DEEP)
    if strict and _repeats_a_key(text):
        _Builder(_json_as_yaml(text), strict=True).document()  # Slow, but it knows the line.
    return value


def _repeats_a_key(text: str) -> bool:
    repeats: set[bool] = set()
    json.loads(
        text, parse_int=len, object_pairs_hook=lambda pairs: repeats.add(len(dict(pairs)) < len(pairs))
    )
    return True in repeats


def _json_fault(text: str, error: ToolboothError) -> _Fault:
    if error.code == "too_large":
        return _Fault(None, _TOO_DEEP)
    at = re.search(r" \(byte (\d+)\)", error.message)
    line = text.encode().count(b"\n", 0, int(at[1]) if at else None) + 1
    why = error.message[: at.start() if at else None].rpartition(": ")[2]
    return _Fault(line, f"this is not valid JSON ({why})")


@lru_cache(4096)  # Values repeat, and are then also kept once.
def _scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if number["whole"]:
        return int(text, 0)
    return float(text) if math.isfinite(float(text)) else text


class _Builder:
    """Makes values straight from libyaml's events, so that each limit holds before the work is done."""

    def __init__(self, text: str, *, strict: bool = False, located: bool = False) -> None:
        self.source = text.encode()
        self.next: Any = yaml.CBaseLoader(self.source).get_event
        self.strict = strict
        self.located = located
        self.lines: dict[tuple[int, str | int], int] = {}  # By a container's id and a key in it.
        self.anchors: dict[str, tuple[Any, int]] = {}  # Each with the number of values in it.
        self.count = 0
        self.aliased = 0

    def document(self) -> Any:
        try:
            documents = self._documents()
        except yaml.MarkedYAMLError as error:
            if "nesting depth" in (error.problem or ""):  # libyaml looks ahead, and may notice first.
                raise _Fault(None, _TOO_DEEP) from None
            mark = error.context_mark if "scanning" in (error.context or "") else error.problem_mark
            why = " ".join(filter(None, [error.problem, error.context]))
            raise _Fault(
                mark.line + 1 if mark else None, f"this is not valid YAML ({why})", syntax=True
            ) from None
        except yaml.reader.ReaderError as error:
            raise _Fault(self.source.count(b"\n", 0, error.position) + 1, error.reason) from None
        if self.aliased and jsontext.nested_beyond(documents, MAX_NESTING + 1):
            raise _Fault(None, _TOO_DEEP)
        return documents[0] if documents else None

    def _documents(self) -> list[Any]:
        documents: list[Any] = []
        self.next()
        while isinstance(start := self.next(), yaml.DocumentStartEvent):
            if (value := self._value(self.next(), 0)) is not None:
                if documents:
                    raise _Fault(_line(start), "a second document starts here, and a file may hold only one")
                documents.append(value)
            self.next()
        return documents

    def _value(self, event: Any, depth: int) -> Any:
        kind, before = type(event), self.count
        if kind is yaml.AliasEvent:
            return self._alias(event)
        self.count += 1
        if kind is yaml.ScalarEvent and not (event.tag or event.anchor) and len(text := event.value) < 64:
            return _scalar(text) if event.implicit[0] else text  # Nearly every value, so by the shortest way.
        if self.strict and event.tag and not event.tag.startswith("tag:yaml.org"):
            raise _Fault(_line(event), "a value that starts with ! needs quotes")
        if kind is yaml.ScalarEvent:
            plain = event.implicit[0] or (event.tag or "").endswith((":int", ":float", ":bool", ":null"))
            value = _scalar(event.value) if plain else event.value
            self.count += len(event.value) // 64  # So that aliases cannot multiply a long text either.
        elif depth >= MAX_NESTING:
            raise _Fault(_line(event), _TOO_DEEP)
        else:
            value = self._mapping(depth + 1) if kind is yaml.MappingStartEvent else self._sequence(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value, self.count - before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise _Fault(_line(event), f"no complete anchor comes before *{event.anchor}", syntax=True)
        value, size = self.anchors[event.anchor]
        self.count += size
        self.aliased += size
        if self.aliased > MAX_ALIASED_VALUES:
            raise _Fault(_line(event), f"its aliases expand to more than {MAX_ALIASED_VALUES:,} values")
        return value

    def _sequence(self, depth: int) -> list[Any]:
        items: list[Any] = []
        while type(event := self.next()) is not yaml.SequenceEndEvent:
            if self.located:
                self.lines[id(items), len(items)] = _line(event)
            items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        merged: list[Any] = []
        while type(event := self.next()) is not yaml.MappingEndEvent:
            key = self._key(event, depth)
            if self.strict and key in entries:
                raise _Fault(_line(event), f"the key {key!r} is repeated")
            value = self._value(self.next(), depth)
            if key == "<<" and isinstance(value, dict | list):
                merged += value if isinstance(value, list) else [value]
                if not all(isinstance(each, dict) for each in merged):
                    raise _Fault(_line(event), "only mappings can be merged with <<")
                continue
            entries[key] = value
            if self.located:
                self.lines[id(entries), key] = _line(event)
        for defaults in merged:
            entries |= {key: value for key, value in defaults.items() if key not in entries}
        return entries

    def _key(self, event: Any, depth: int) -> str:
        if type(event) is yaml.ScalarEvent and not event.anchor:
            return str(event.value)
        if isinstance(key := self._value(event, depth), dict | list):
            raise _Fault(_line(event), "a key must be text. A value with braces needs quotes")
        return str(key)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
