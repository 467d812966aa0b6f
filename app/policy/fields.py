"""The kinds of value that the policy document is made of."""

import re
from collections.abc import Callable
from functools import partial
from itertools import repeat
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, WithJsonSchema, model_validator

from ..tools.methods import Method, parse_method, parse_restriction
from .patterns import parse_patterns

PLACEHOLDER = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
LONGEST_USER_NAME = 200
PERIODS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, data: Any) -> Any:
        """A key with nothing after it is as good as left out, except where that would grant more."""
        if isinstance(data, dict) and None in data.values():
            blank = {key for key, item in data.items() if item is None and key in cls.model_fields}
            for key in blank & {"methods", "arguments"}:
                empty = "[]" if key == "methods" else "{}"
                raise ValueError(
                    f"{key} is blank. Write {empty} to allow none, or leave it out to allow all."
                )
            return {key: item for key, item in data.items() if key not in blank}
        return {} if data is None else data

    def plain(self) -> dict[str, Any]:
        """As it stands in a policy file."""
        return self.model_dump(mode="json", exclude_defaults=True)


def _shaped(pattern: str, advice: str) -> AfterValidator:
    fits = re.compile(pattern).fullmatch

    def check(value: str) -> str:
        if not fits(value):
            raise ValueError(f"{value!r} will not do. {advice}")
        return value

    return AfterValidator(check)


def _text_or_list(parse: Callable[[Any], Any]) -> BeforeValidator:
    def read(value: Any) -> Any:
        texts = isinstance(value, list) and all(map(isinstance, value, repeat(str)))
        return parse(value) if texts or isinstance(value, str) else value

    return BeforeValidator(read)


def keyword(value: Any) -> Any:
    """One of a fixed few words, in whatever letter case it was typed."""
    return value.strip().lower() if isinstance(value, str) else value


def _words(given: str | list[str]) -> list[str]:
    parts = re.split(r"[,\n]", given) if isinstance(given, str) else given
    return list(dict.fromkeys(part.strip() for part in parts if part.strip()))


def _url(value: str) -> str:
    value = value.strip()
    if PLACEHOLDER.search(value):
        return value
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("This must be an http:// or https:// URL.")
    if parts.username is not None:
        raise ValueError("A URL may not hold a password. Put it under basic_auth, which is stored encrypted.")
    return value


def _header_value(value: str) -> str:
    if not value.strip().replace("\t", " ").isprintable():  # It may be secret, so it is not quoted.
        raise ValueError("A header cannot hold a line break or a control character.")
    return value


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.hostname}:{parts.port or (443 if parts.scheme == 'https' else 80)}"


def parse_rate(text: str) -> tuple[int, int]:
    """`6000/minute` as the number of calls and the seconds that they may take."""
    if found := re.fullmatch(r"([1-9][0-9]{0,8})\s*(?:/|per )\s*([a-z]+?)s?", text.strip().lower()):
        for period, seconds in PERIODS.items():
            if period.startswith(found[2]):
                return int(found[1]), seconds
    raise ValueError(
        f"{text!r} is not a rate. Write it like 6000/minute, by the second, minute, hour or day."
    )


def _rate(text: str) -> str:
    parse_rate(text)
    return text.strip()


_LISTED = WithJsonSchema({"type": ["array", "string"], "items": {"type": "string"}})

Name = Annotated[
    str, _shaped(r"\w[\w.-]{0,63}", "Use up to 64 letters, digits, dots, hyphens or underscores.")
]
UserName = Annotated[
    str,
    _shaped(
        rf"(?! )[ -~]{{1,{LONGEST_USER_NAME}}}(?<! )",
        f"It travels in a header, so use up to {LONGEST_USER_NAME} ASCII characters.",
    ),
]
SourceName = Annotated[
    str,
    _shaped(
        r"(?!(?i:system)$)[A-Za-z][A-Za-z0-9_-]{0,39}",
        "Start with a letter and use up to 40 letters, digits, hyphens or underscores. `system` is reserved.",
    ),
]
HeaderName = Annotated[str, _shaped(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", "It is not the name of a header.")]
HeaderValue = Annotated[str, AfterValidator(_header_value)]
Url = Annotated[str, AfterValidator(_url)]
Location = Annotated[
    str, AfterValidator(lambda value: _url(value) if is_url(value.strip()) else value.strip())
]
Rate = Annotated[str, AfterValidator(_rate)]
Words = Annotated[list[str], _text_or_list(_words), _LISTED]
Patterns = Annotated[list[str], _text_or_list(parse_patterns), _LISTED]
FieldPatterns = Annotated[list[str], _text_or_list(partial(parse_patterns, with_spaces=True)), _LISTED]
Restriction = Annotated[list[Method], _text_or_list(parse_restriction), _LISTED]
MethodWord = Annotated[Method, BeforeValidator(parse_method)]
