"""What a connection asks of the way to a server, be it a child process or HTTP."""

from collections.abc import Hashable
from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Protocol

from ...errors import ToolboothError, UncertainError
from ...settings import Settings


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    params: dict[str, Any]
    repeatable: bool = True
    mirrored: dict[str, str] = field(default_factory=dict)  # Headers that repeat parts of `params`.
    headers: dict[str, str] = field(default_factory=dict)
    query: str = ""
    caller: Hashable = None  # Whatever the headers say of who is calling.


@dataclass(slots=True)
class Exchange:
    """A request and what became of it over HTTP, which the SDK does not pass on."""

    request: Request
    status: int | None = None
    received: int = 0
    failure: ToolboothError | None = None


# Each task has its own, and the SDK sends a message in the context of the task that wrote it.
EXCHANGE: ContextVar[Exchange] = ContextVar("toolbooth.exchange")


class Link(Protocol):
    ended: bool  # Whether the server is known to be gone.
    has_session: bool  # Whether the server keeps a session, which it may forget unnoticed.
    failure: ToolboothError | None  # Why the link ended, if trying again would end it again.

    def open(self) -> AbstractAsyncContextManager[tuple[Any, Any]]:
        """The streams of messages from and to the server."""

    def last_words(self) -> str:
        """What the server said as it ended. For staff only."""


def too_large(settings: Settings) -> UncertainError:
    return UncertainError(f"The answer is larger than {settings.limit('max_answer_size')}.", "upstream_error")


def shutting_down() -> ToolboothError:
    return ToolboothError("The source is being changed or shut down. Try again.", "unavailable")
