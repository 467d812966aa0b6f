"""What discovery leaves for a call: where each argument goes. Calls need nothing else of a description."""

import re
from typing import Literal, NotRequired, TypedDict

from ...errors import ToolboothError

PARAMETER = re.compile(r"\{([^{}/]+)\}")

Format = Literal["json", "form", "multipart", "raw"]


class Slot(TypedDict):
    """Where one argument goes."""

    place: str
    name: str  # Its real name. Empty for a whole body.
    style: NotRequired[str]  # One of OpenAPI's, or `json`, or `file`.
    explode: NotRequired[bool]
    media: NotRequired[str]  # Of a part of a multipart body.


class Body(TypedDict):
    media: str
    format: Format
    even_if_empty: bool


class Rivals(TypedDict):
    # For each path of the same length, the patterns that its segments must fit, by their position.
    paths: list[list[tuple[int, str]]]
    # By position, the words that lead elsewhere if a server takes an escaped slash there for a real one.
    turnings: list[tuple[int, list[str]]]


class Binding(TypedDict):
    verb: str
    path: str  # Escaped, with `{argument}` where a value goes.
    query: str  # What the description's path has after a question mark.
    slots: dict[str, Slot]  # By argument.
    body: Body | None
    server: str
    schemes: list[str]
    rivals: Rivals
    read_with: str | None


def refusal(name: str, why: str) -> ToolboothError:
    return ToolboothError(f"{name} {why}.", "invalid_arguments")
