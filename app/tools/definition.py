"""What a source says about one tool, before any policy applies."""

import zlib
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from .. import jsontext
from .methods import Method

Schema = dict[str, Any]
Arguments = dict[str, Any]


class Rights(StrEnum):
    """Which permission a user needs when an agent acts for them."""

    INFERRED = "inferred"  # made from the tool's name and method
    EXPLICIT = "explicit"  # the one in `permission`
    DOWNSTREAM = "downstream"  # none here: the upstream checks the user's own
    NONE = "none"  # none at all, on purpose
    UNDECLARED = "undeclared"  # the author did not say, so the tool is refused


@dataclass(frozen=True, kw_only=True)
class Definition:
    """Made by `define()`. The large parts stay encoded until a call or a page needs them."""

    name: str
    origin: str  # What the tool is at its source, such as `GET /orders/{id}`. Names stick to it.
    resource: str
    method: Method
    description: str
    caution: str  # Why the tool starts switched off. Empty for a plainly harmless read.
    rights: Rights = Rights.INFERRED
    permission: str | None = None
    scope: str | None = None
    superuser_only: bool = False
    system: bool = False
    categories: tuple[str, ...] = ()
    claim: str = ""  # What an MCP server says the tool does, believed or not.
    page_size: str | None = None  # The argument that sets the size of a page of results.
    digest: str  # Of all that the source said but the name, whatever the order of keys.
    published: bytes  # The portable, compact input schema that models see, as JSON.
    packed: bytes  # The full schema and the binding, as compressed JSON.
    wire_name: str = ""
    unreviewed: bool = False

    @cached_property
    def _unpacked(self) -> list[dict[str, Any]]:
        parts: list[dict[str, Any]] = jsontext.loads(zlib.decompress(self.packed))
        return parts

    @property
    def schema(self) -> Schema:
        """The full JSON Schema (2020-12) of the arguments, which calls are validated against."""
        return self._unpacked[0]

    @property
    def binding(self) -> dict[str, Any]:
        """Whatever the source needs to turn arguments into a request."""
        return self._unpacked[1]
