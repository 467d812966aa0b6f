"""What authors of Python tools and manifest handlers import."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Final

from .sources.base import Context as Context
from .tools.definition import Rights

# As a `permission`: the tool's own code, or the system behind it, checks the user's rights.
DOWNSTREAM: Final = Rights.DOWNSTREAM

CONTEXT: Final[ContextVar[Context]] = ContextVar("toolbooth.context")


class ProtocolError(Exception):
    """A failure that the agent may read, with the JSON-RPC code that it gets over MCP."""

    def __init__(self, message: str, code: int = -32603) -> None:
        if isinstance(message, int):  # Many JSON-RPC libraries put the code first.
            message, code = str(code), message
        super().__init__(message)
        self.message = message
        self.code = code


class InvalidParams(ProtocolError):
    """The arguments fit the schema and are still wrong. The agent reads the message."""

    def __init__(self, message: str) -> None:
        super().__init__(message, -32602)


class SuperuserRequired(Exception):
    """Raised by `require_superuser()`."""


def current_context() -> Context:
    """On whose behalf the running call is made."""
    return CONTEXT.get()


class _Governed:
    permission: str | None  # Or DOWNSTREAM. It has no default: a tool that leaves it out is refused.
    scope: str | None = None
    categories: Sequence[str] = ()
    superuser_only: bool = False
    context: Context  # Each call has an instance of its own.

    def require_superuser(self) -> None:
        if not self.context.is_superuser:
            raise SuperuserRequired


class Tool(_Governed):
    """One tool. Its schema comes from the signature of `call`, and its texts from the docstrings."""

    name: str | None = None  # By default the class's name in snake case, less `Tool`.
    description: str | None = None
    input_schema: Mapping[str, Any] | None = None
    method: str | None = None  # By default the first verb of the name decides.
    system: bool = False

    call: Callable[..., Any]
    preview: Callable[..., Any]  # Optional. Given the arguments of a write, it says what would change.


class Endpoint(_Governed):
    """A resource. Each public method is a tool, and only `index` and `get` start enabled."""

    name: str | None = None  # By default the class's name in snake case, less `Endpoint`.
