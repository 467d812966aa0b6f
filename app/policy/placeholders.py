"""Keeping secrets out of the document: it holds `${NAME}`, and the value is stored apart, encrypted."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from ..tools.sensitive import is_plain_setting, is_secret_name
from .document import Policy
from .fields import PLACEHOLDER
from .problems import InvalidPolicy, Path, Problem, validated
from .sources import SourceConfig

_NAMED_VALUES = ("headers", "query", "env")
# In a URL or a command: `?token=…`, `--api-key=…` and `scheme://name:…@host`.
_INLINE = re.compile(r"(?P<lead>(?:^-*|[?&])(?P<name>[\w.-]+)=|://[^/:@\s]+:(?=[^/\s]+@))(?P<value>[^&#@]+)")


def _map_texts(value: Any, change: Callable[[Path, str], str], path: Path = ()) -> Any:
    if isinstance(value, dict):
        return {key: _map_texts(item, change, (*path, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_texts(item, change, (*path, index)) for index, item in enumerate(value)]
    return change(path, value) if isinstance(value, str) else value


def texts_of(entry: Mapping[str, Any]) -> dict[Path, str]:
    texts: dict[Path, str] = {}
    _map_texts(dict(entry), texts.setdefault)
    return texts


def placeholders(entry: Mapping[str, Any]) -> dict[str, Path]:
    """The names that a source's entry refers to, and where."""
    return {name: path for path, text in texts_of(entry).items() for name in PLACEHOLDER.findall(text)}


def conceal(
    source: str, entry: dict[str, Any], templates: Mapping[Path, str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """The entry with a placeholder for each secret that is written out in it, and their values.

    Only the texts in `templates` may refer to placeholders. Any other text means just what it says.
    """
    values: dict[str, str] = {}
    taken = {
        name
        for path, text in texts_of(entry).items()
        if templates.get(path) == text
        for name in PLACEHOLDER.findall(text)
    }

    def hide(path: Path, secret: str) -> str:
        name = re.sub(r"[^A-Z0-9]+", "_", "_".join(map(str, (source, *path))).upper())
        while name in values or name in taken:
            name += "_"
        values[name] = secret
        return f"${{{name}}}"

    def change(path: Path, text: str) -> str:
        if PLACEHOLDER.search(text) and templates.get(path) == text:
            return text
        if (text and _is_secret(entry, path)) or (PLACEHOLDER.search(text) and path[0] in _NAMED_VALUES):
            return hide(path, text)
        if PLACEHOLDER.search(text):
            raise InvalidPolicy([Problem(("sources", source, *path), "Only a policy file can use ${NAME}.")])
        return _INLINE.sub(lambda found: inline(path, found), text)

    def inline(path: Path, found: re.Match[str]) -> str:
        secret = found["name"] is None or is_secret_name(found["name"])
        return found["lead"] + hide(path, found["value"]) if secret else found[0]

    return _map_texts(entry, change), values


def _is_secret(entry: Mapping[str, Any], path: Path) -> bool:
    if path[0] == "command" and isinstance(path[1], int) and path[1] > 0:
        option = entry["command"][path[1] - 1]
        return option.startswith("-") and "=" not in option and is_secret_name(option.lstrip("-"))
    if path[0] == "basic_auth":  # Some APIs take their key as the name, with no password or a dummy one.
        return path[1] == ("password" if len(entry["basic_auth"].get("password", "")) > 1 else "username")
    return path == ("oauth_client", "client_secret") or (
        path[0] in _NAMED_VALUES and not is_plain_setting(str(path[1]))
    )


def reveal(source: str, config: SourceConfig, values: Mapping[str, str]) -> SourceConfig:
    """With the real values. What a value itself holds is never taken for a placeholder."""
    entry = _map_texts(config.plain(), lambda _, text: PLACEHOLDER.sub(lambda found: values[found[1]], text))
    return validated(Policy, {"sources": {source: entry}}).sources[source]
