"""Taking personal fields and credentials out of what leaves the gateway."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial, wraps
from typing import Any, ParamSpec, TypeVar

from .. import jsontext
from ..errors import ToolboothError, UncertainError
from ..policy.patterns import first_match
from ..sources.base import Answer
from ..sources.scrubbing import scrubbed, scrubbed_bytes
from ..tools.schemas import shorten
from ..tools.sensitive import MASK

P = ParamSpec("P")
T = TypeVar("T")

OUR_TOKEN = re.compile(r"tbs?_[A-Za-z0-9]{48}")
_LONGEST_EXPLANATION = 2000
_SHORTEST_QUOTE = 4
_MARKUP = re.compile(r"<(style|script)\b[^<]*|<[^<>]*>", re.IGNORECASE)
WITHHELD = "[Withheld: this text is not JSON, so a personal field in it cannot be removed.]"
# A word where XML, CSV, YAML or a form would put the name of a field.
_FIELD_LIKE = re.compile(
    r"""<(?:\w+:)?([\w.-]+) | (?<![\w.-])([\w.-]++)\\*["']?\s?[:=] | ["']([^"'\\\n]++)\\*["']\s*+:""",
    re.VERBOSE,
)


def _unless_too_deep(clean: Callable[P, T]) -> Callable[P, T]:
    @wraps(clean)
    def guarded(*arguments: P.args, **options: P.kwargs) -> T:
        try:
            return clean(*arguments, **options)
        except RecursionError:
            raise UncertainError("The answer is nested too deeply to be cleaned.", "upstream_error") from None

    return guarded


class PersonalFields:
    """A pattern names a key at any depth. One with dots, such as `owner.email`, names the end of a path."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = [
            pattern for each in patterns for pattern in ([each, f"*.{each}"] if "." in each else [each])
        ]
        self._dotted = [pattern for pattern in self._patterns if "." in pattern]
        self._names = lru_cache(4096)(lambda key: first_match(self._patterns, key) is not None)

    def removed(self, value: Any) -> Any:
        return self._rewrite(value, "") if self._patterns else value

    def masked(self, value: Any) -> Any:
        return self._rewrite(value, "", masking=True) if self._patterns else value

    def removed_from_text(self, text: str) -> str:
        """For a whole answer that is text. What cannot be taken apart is withheld if it names a field."""
        return self._rewrite_text(text, "", masking=False, strict=True) if self._patterns else text

    @_unless_too_deep
    def removed_from(self, answer: Answer) -> Answer:
        if not self._patterns:
            return answer
        if answer.kind == "binary":
            value = _within_base64(answer.value, self._removed_from_bytes)
        elif answer.kind == "mcp":
            value = {"content": [self._removed_from_block(block) for block in answer.value["content"]]}
            if "structuredContent" in answer.value:  # Servers repeat their text in it.
                strict = any(block.get("text") == WITHHELD for block in value["content"])
                value["structuredContent"] = self._rewrite(
                    answer.value["structuredContent"], "", strict=strict
                )
        else:
            value = self._rewrite(answer.value, "", strict=isinstance(answer.value, str))
        return replace(answer, value=value)

    def _rewrite(self, value: Any, path: str, *, masking: bool = False, strict: bool = False) -> Any:
        if isinstance(value, str):
            return self._rewrite_text(value, path, masking=masking, strict=strict)
        if isinstance(value, list):
            return [self._rewrite(item, path, masking=masking, strict=strict) for item in value]
        if not isinstance(value, dict):
            return value
        kept = {}
        for key, item in value.items():
            place = f"{path}.{key}" if self._dotted else ""
            if not (self._names(key) or (place and first_match(self._dotted, place))):
                kept[key] = self._rewrite(item, place, masking=masking, strict=strict)
            elif masking:
                kept[key] = MASK
        return kept

    def _rewrite_text(self, text: str, path: str, *, masking: bool, strict: bool) -> str:
        if not (documents := _documents(text)):
            return WITHHELD if strict and self._named_in(text) else text
        rewritten = self._rewrite(documents, path, masking=masking)
        return text if rewritten == documents else b"\n".join(map(jsontext.dumps, rewritten)).decode()

    def _named_in(self, text: str) -> bool:
        words = {word for found in _FIELD_LIKE.findall(text) for word in found if word}
        if len(columns := re.split(r"[,;\t]", text.partition("\n")[0])) > 1:
            words.update(column.strip(" \"'\r\ufeff") for column in columns)
        last_parts = [pattern.rpartition(".")[2] for pattern in self._patterns]
        return any(first_match(last_parts, word) for word in words)

    def _removed_from_bytes(self, data: bytes) -> bytes:
        """Text is text under any content type. Images and archives hold a NUL, and pass whole."""
        if b"\0" in data:
            return data
        cleaned = self.removed_from_text(text := data.decode("utf-8-sig", "replace"))
        return data if cleaned == text else cleaned.encode()

    def _removed_from_block(self, block: dict[str, Any]) -> dict[str, Any]:
        """The keys of an MCP block are the protocol's, and stay even if a personal field is called `name`."""
        rewrites: dict[str, Callable[[Any], Any]] = {
            "text": self.removed_from_text,
            "_meta": self.removed,
            "resource": lambda resource: self._removed_from_block(
                _within_base64(resource, self._removed_from_bytes)
            ),
        }
        return {key: rewrites[key](item) if item and key in rewrites else item for key, item in block.items()}


@lru_cache(256)
def personal_fields(*patterns: str) -> PersonalFields:
    return PersonalFields(patterns)


def _documents(text: str) -> list[Any]:
    """What a text holds if it is JSON, or JSON on every line."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(ToolboothError):
            return [jsontext.loads(text, exact=True)]
        with suppress(ToolboothError):
            return [jsontext.loads(line, exact=True) for line in text.split("\n") if line.strip()]
    return []


def masked_texts(original: Any, masked: Any) -> set[str]:
    """The texts in `original` that masking took out."""
    if original == masked:
        return set()
    return {text for text in _texts(original) - _texts(masked) if len(text) >= _SHORTEST_QUOTE}


def _texts(value: Any) -> set[str]:
    if isinstance(value, dict | list):
        return set().union(*map(_texts, value.values() if isinstance(value, dict) else value))
    return {str(value)}


@_unless_too_deep
def scrubbed_answer(answer: Answer, secrets: Collection[str]) -> Answer:
    value = scrubbed(answer.value, secrets)
    if secrets and answer.kind in ("binary", "mcp"):
        clean = partial(_within_base64, rewrite=partial(scrubbed_bytes, secrets=secrets))
        value = value | {"content": [*map(clean, value["content"])]} if answer.kind == "mcp" else clean(value)
    return answer if value is answer.value else replace(answer, value=value)


def _within_base64(holder: dict[str, Any], rewrite: Callable[[bytes], bytes]) -> dict[str, Any]:
    if holder.get("resource"):
        holder = holder | {"resource": _within_base64(holder["resource"], rewrite)}
    for key in holder.keys() & {"data", "blob"}:
        with suppress(ValueError):  # What is not base64 is no file to anyone.
            if (clean := rewrite(data := b64decode((holder[key] or "") + "=="))) != data:
                holder = holder | {key: b64encode(clean).decode()}
    return holder


@_unless_too_deep
def cleaned_error(error: ToolboothError, fields: PersonalFields, secrets: Collection[str]) -> ToolboothError:
    """A source's error, fit to be shown and logged, with the upstream's own explanation in its message."""
    details = dict(error.details)
    message = scrubbed(error.message, secrets)
    if error.code == "upstream_error":
        parts = (_quoted(part, fields, secrets) for part in (error.message, *details.pop("said", ())) if part)
        message = shorten(" ".join(dict.fromkeys(parts)).strip(), _LONGEST_EXPLANATION)
    return type(error)(message, error.code, private=scrubbed(error.private, secrets), **details)


def _quoted(part: Any, fields: PersonalFields, secrets: Collection[str]) -> str:
    # JSON is parsed first, since it has many ways to spell a secret.
    if values := _documents(part) if isinstance(part, str) else [part]:
        return b" ".join(map(jsontext.dumps, scrubbed(fields.removed(values), secrets))).decode()
    text: str = scrubbed(fields.removed_from_text(part), secrets).strip()
    return " ".join(_MARKUP.sub(" ", text).split()) if text.startswith("<") else text
