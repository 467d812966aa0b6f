"""Taking personal fields and credentials out of what leaves the gateway."""

import base64
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from .. import jsontext
from ..errors import ToolboothError
from ..policy.patterns import first_match
from ..sources.base import Answer
from ..tools.sensitive import MASK

OUR_TOKEN = re.compile(r"tbs?_[A-Za-z0-9]{48}")
_LONGEST_EXPLANATION = 2000
_SHORTEST_QUOTE = 4
WITHHELD = "[Withheld: this text is not JSON, so a personal field in it cannot be removed.]"
# A word where XML, CSV, YAML or a form would put the name of a field.
_FIELD_LIKE = re.compile(r"<(?:\w+:)?([\w.-]+)|(?<![\w.-])([\w.-]++)[\"']?\s?[:=]")


class PersonalFields:
    """A pattern names a key at any depth. One with dots, such as `owner.email`, names the end of a path."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = [
            pattern for each in patterns for pattern in ([each, f"*.{each}"] if "." in each else [each])
        ]
        self._dotted = [pattern for pattern in self._patterns if "." in pattern]
        self._names = lru_cache(4096)(lambda key: first_match(self._patterns, key) is not None)

    def removed(self, value: Any) -> Any:
        return self._rewrite(value, "", masking=False) if self._patterns else value

    def masked(self, value: Any) -> Any:
        return self._rewrite(value, "", masking=True) if self._patterns else value

    def _rewrite(self, value: Any, path: str, *, masking: bool) -> Any:
        if isinstance(value, list):
            return [self._rewrite(item, path, masking=masking) for item in value]
        if isinstance(value, str) and (inner := _embedded_json(value)) is not None:
            rewritten = self._rewrite(inner, path, masking=masking)
            return value if rewritten == inner else jsontext.dumps(rewritten).decode()
        if not isinstance(value, dict):
            return value
        kept = {}
        for key, item in value.items():
            place = f"{path}.{key}" if self._dotted else ""
            if not (self._names(key) or (place and first_match(self._dotted, place))):
                kept[key] = self._rewrite(item, place, masking=masking)
            elif masking:
                kept[key] = MASK
        return kept

    def removed_from_text(self, text: str) -> str:
        """For a whole answer that is text. What cannot be taken apart is withheld if it names a field."""
        if not self._patterns or _embedded_json(text) is not None:
            return str(self.removed(text))
        words = {word for pair in _FIELD_LIKE.findall(text) for word in pair if word}
        if len(columns := re.split(r"[,;\t]", text.partition("\n")[0])) > 1:
            words.update(column.strip(" \"'\r\ufeff") for column in columns)
        last_parts = [pattern.rpartition(".")[2] for pattern in self._patterns]
        return WITHHELD if any(first_match(last_parts, word) for word in words) else text

    def removed_from(self, answer: Answer) -> Answer:
        if not self._patterns or answer.kind == "binary":
            return answer
        if answer.kind == "json":
            return replace(answer, value=self.removed(answer.value))
        if answer.kind == "text":
            return replace(answer, value=self.removed_from_text(answer.value))
        value = answer.value | {
            "content": [self._removed_from_block(block) for block in answer.value["content"]]
        }
        if "structuredContent" in value:
            value["structuredContent"] = self.removed(value["structuredContent"])
        return replace(answer, value=value)

    def _removed_from_block(self, block: dict[str, Any]) -> dict[str, Any]:
        """The keys of an MCP block are the protocol's, and stay even if a personal field is called `name`."""
        rewrites: dict[str, Callable[[Any], Any]] = {
            "text": self.removed_from_text,
            "resource": self._removed_from_block,
            "_meta": self.removed,
        }
        return {key: rewrites[key](item) if key in rewrites else item for key, item in block.items()}


@lru_cache(256)
def personal_fields(*patterns: str) -> PersonalFields:
    return PersonalFields(patterns)


def _embedded_json(text: str) -> Any:
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        return jsontext.loads(text, exact=True)
    except ToolboothError:
        return None


@lru_cache(256)
def _spellings(secret: str) -> tuple[str, ...]:
    """As itself, and as it stands in JSON that is in turn inside a string."""
    escaped = jsontext.dumps(secret)[1:-1].decode()
    return tuple({secret, escaped, escaped.replace("/", "\\/")})


def scrubbed(value: Any, secrets: Collection[str]) -> Any:
    """With every secret masked, in keys and numbers too. The same object if it holds none."""
    if not secrets:
        return value
    encoded = jsontext.dumps(value)
    found = [
        each for secret in secrets for each in _spellings(secret) if jsontext.dumps(each)[1:-1] in encoded
    ]
    return (
        _replace(value, re.compile("|".join(map(re.escape, sorted(found, key=len, reverse=True)))))
        if found
        else value
    )


def _replace(value: Any, secret: re.Pattern[str]) -> Any:
    if isinstance(value, dict):
        return {_replace(key, secret): _replace(item, secret) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace(item, secret) for item in value]
    if isinstance(value, str):
        return secret.sub(MASK, value)
    return MASK if secret.fullmatch(str(value)) else value


def masked_texts(original: Any, masked: Any) -> set[str]:
    """The texts in `original` that masking took out."""
    return {text for text in _texts(original) - _texts(masked) if len(text) >= _SHORTEST_QUOTE}


def _texts(value: Any) -> set[str]:
    if isinstance(value, dict | list):
        return set().union(*map(_texts, value.values() if isinstance(value, dict) else value))
    return {str(value)}


def scrubbed_answer(answer: Answer, secrets: Collection[str]) -> Answer:
    value = scrubbed(answer.value, secrets)
    if secrets and answer.kind == "binary":
        value = _scrubbed_base64(value, secrets)
    elif secrets and answer.kind == "mcp":
        value = value | {"content": [_scrubbed_base64(block, secrets) for block in value["content"]]}
    return answer if value is answer.value else replace(answer, value=value)


def _scrubbed_base64(holder: dict[str, Any], secrets: Collection[str]) -> dict[str, Any]:
    if isinstance(holder.get("resource"), dict):
        return holder | {"resource": _scrubbed_base64(holder["resource"], secrets)}
    for key in holder.keys() & {"data", "blob"}:
        clean = data = base64.b64decode(holder[key] + "==")
        for secret in secrets:
            clean = clean.replace(secret.encode(), MASK.encode())
        if clean != data:
            holder = holder | {key: base64.b64encode(clean).decode()}
    return holder


def cleaned_error(error: ToolboothError, fields: PersonalFields, secrets: Collection[str]) -> ToolboothError:
    """A source's error, fit to be shown and logged, with the upstream's own explanation in its message."""
    details = dict(error.details)
    message = fields.removed_from_text(error.message) if error.code == "upstream_error" else error.message
    if (body := details.pop("upstream_body", None)) is not None:
        explanation = jsontext.dumps(scrubbed(fields.removed(body), secrets)).decode()
        message = f"{message} {explanation[:_LONGEST_EXPLANATION]}"
    return type(error)(
        scrubbed(message, secrets), error.code, private=scrubbed(error.private, secrets), **details
    )
