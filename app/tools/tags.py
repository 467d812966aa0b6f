"""What doc comments say about a value: inline tags such as `{@min 0}`, and types such as `?int`."""

import math
import re
from collections.abc import Collection
from contextlib import suppress
from string import ascii_letters
from typing import Any

from .definition import Schema
from .schemas import possible_types

_TAG = re.compile(
    r"""[ \t]?\{@(?:
        pattern\s+(?P<mark>[/\#~%!@|])(?P<regex>(?:\\(?!\{@).|(?!\{@)[^\\\n])*?)(?P=mark)(?P<flags>[a-z]*+)\s*+
      | (?P<name>[a-z][\w-]*+)(?P<value>(?:\\(?!\{@).|[^{}\\]|\{(?!@)[^{}]*+\})*+)
    )\}""",
    re.VERBOSE | re.IGNORECASE,
)
_BOUNDS = {"min": "minimum", "max": "maximum"}
_FLAGS = {
    "i": "in any letter case",
    "m": "on any line",
    "s": "a dot matching line breaks too",
    "x": "ignoring the pattern's spaces",
}
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
TYPE_WORDS = {
    word: kind
    for kind, words in {
        "integer": "integer int long",
        "number": "number float double decimal numeric",
        "boolean": "boolean bool",
        "string": "string str text",
        "array": "array list",
        "object": "object dict map",
        "null": "null none",
    }.items()
    for word in words.split()
}


def strip_tags(text: str) -> str:
    return _TAG.sub("", text).strip() if "{@" in text else text


def lift_tags(schema: Schema, types: Collection[str]) -> Schema:
    """The schema with its description's tags as constraints. Those it already has stay as they are."""
    lifted: Schema = {}

    def lift(tag: re.Match[str]) -> str:
        if not tag["mark"]:
            lifted.update(_constraint(tag["name"].lower(), tag["value"].strip(), types))
        elif manner := _manner(tag["regex"], tag["flags"]):
            return f" (must match {tag['regex']}, {manner})"
        else:
            lifted["pattern"] = tag["regex"]
        return ""

    schema = {**schema, "description": _TAG.sub(lift, schema["description"]).strip()}
    if not schema["description"]:
        del schema["description"]
    if "enum" in lifted and "array" in types and isinstance(items := schema.get("items", {}), dict):
        choices = _choices([str(each) for each in lifted.pop("enum")], possible_types(items, {}))
        schema["items"] = {"enum": choices, **items} if choices else items
    return lifted | schema


def _constraint(name: str, value: str, types: Collection[str]) -> Schema:
    if name in _BOUNDS and (number := _number(value)) is not None:
        return {_BOUNDS[name]: number}
    if name == "choice":
        words = [word.strip().strip("\"'") for word in value.split(",") if word.strip()]
        choices = _choices(words, () if "array" in types else types)
        return {"enum": choices} if choices else {}
    if name == "pattern" and value:
        return {"pattern": value}
    return schema_of_type(value) if name == "type" and not types else {}


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        return float(text) if math.isfinite(float(text)) else None
    return None


def _choices(words: list[str], types: Collection[str]) -> list[Any]:
    """Each word in every type that it can have here. Nothing, if a word fits none."""
    choices: list[Any] = []
    for word in dict.fromkeys(words):
        forms: list[Any] = []
        number = _number(word)
        if number is not None and ("number" in types or ("integer" in types and number == int(number))):
            forms.append(number)
        if "boolean" in types and word.lower() in _BOOLEANS:
            forms.append(_BOOLEANS[word.lower()])
        if "string" in types or not types:
            forms.append(word)
        if not forms:
            return []
        choices += forms
    return [*choices, None] if choices and "null" in types else choices


def _manner(regex: str, flags: str) -> str:
    """In words, the flags that change what this expression matches. A schema cannot carry them."""
    bare = re.sub(r"\\[dDwWsSbBAzZnrt]", "", regex)
    spans = re.findall(r"(?=([^\[])-([^\]]))", bare)
    acts = {
        "i": bare.lower() != bare.upper()
        or any(low <= letter <= high for low, high in spans for letter in ascii_letters),
        "m": "^" in bare or "$" in bare,
        "s": "." in bare.replace(r"\.", ""),
        "x": " " in bare or "#" in bare,
    }
    return ", ".join(words for flag, words in _FLAGS.items() if flag in flags and acts[flag])


def schema_of_type(documented: str) -> Schema:
    """The schema of a type as a doc comment spells it. An unknown type takes anything."""
    text = "".join(documented.lower().split())
    if len(text) > 200:
        return {}
    parts = re.findall(r"(?:[^|(<\[]|\([^)]*\)|<.*>|\[[^\]]*\]+)+", text.removeprefix("?"))
    options = [_single_type(part) for part in parts] + [{"type": "null"}] * text.startswith("?")
    options = [option for index, option in enumerate(options) if option not in options[:index]]
    if not options or not all(options):
        return {}
    if len(options) == 1:
        return options[0]
    if all(option.keys() == {"type"} and isinstance(option["type"], str) for option in options):
        return {"type": [option["type"] for option in options]}
    return {"anyOf": options}


def _single_type(text: str) -> Schema:
    if found := re.fullmatch(r"(.+)\[\]|(?:array|list)[<\[]([^,]+)[>\]]", text):
        return {"type": "array", "items": schema_of_type(found[1] or found[2])}
    if text.startswith("(") and text.endswith(")"):
        return schema_of_type(text[1:-1])
    return {"type": TYPE_WORDS[text]} if text in TYPE_WORDS else {}
