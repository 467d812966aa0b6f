"""What the gateway asks of every kind of source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from ..errors import ToolboothError
from ..policy.sources import SourceConfig
from ..settings import Settings
from ..tools.definition import Arguments, Definition
from .scrubbing import spellings

ConfigT = TypeVar("ConfigT", bound=SourceConfig, covariant=True)


@dataclass(frozen=True, slots=True)
class Context:
    """On whose behalf a call is made. Python tools get it as `self.context`."""

    agent: str
    user: str | None = None
    account: str | None = None
    scopes: frozenset[str] = frozenset()
    is_superuser: bool = False
    call_id: str = ""
    traceparent: str | None = None
    user_credential: str | None = field(default=None, repr=False)  # Sent instead of the shared credentials.
    if_match: str | None = None

    def secrets(self) -> frozenset[str]:
        return spellings(self.user_credential) if self.user_credential else frozenset()


NOBODY = Context(agent="")  # For reading a description, which is done on no one's behalf.


@dataclass(frozen=True, slots=True)
class Answer:
    """What an upstream answered. `value` can be encoded as JSON, and depends on `kind`:

    json    the parsed answer, None if it was empty
    text    a string
    binary  {"content_type", "encoding": "base64", "data"}
    mcp     {"content": [blocks]}, with "structuredContent" if the server gave it
    """

    value: Any
    kind: Literal["json", "text", "binary", "mcp"] = "json"
    status: int | None = None
    etag: str | None = None


@dataclass(frozen=True, slots=True)
class Plan:
    """What a write would do, worked out without doing it."""

    request: str  # The exact request as text, with credentials and secret arguments masked.
    fields: dict[str, Any]  # The values written, under the names that the record gives them.
    masked: dict[str, Any]  # The same fields, made from the arguments with their secrets masked.
    target: Arguments = field(default_factory=dict)  # The arguments that name the record.
    options: Arguments = field(default_factory=dict)  # All other arguments, such as `?force=true`.
    replaces: bool = False  # Whether fields left out of the request are lost, as in a PUT.
    read_with: str | None = None  # The origin of the tool that reads the same record, given `target`.
    summary: str | None = None  # The tool's own account of the write, if it gives one.
    told: dict[str, Any] = field(default_factory=dict)  # The fields of that account.


@dataclass(frozen=True, slots=True)
class Found:
    """The result of discovery."""

    digest: str  # Of the description as read. It changes exactly when the description does.
    definitions: list[Definition]
    skipped: list[str] = field(default_factory=list)  # One line for each tool left out, with why.
    notes: list[str] = field(default_factory=list)  # Anything else that an admin should know.
    title: str = ""
    answer_fields: set[str] = field(default_factory=set)  # Names that its answers may hold, at any depth.


class Source(ABC, Generic[ConfigT]):
    """One configured source, shared by a worker's threads. Making one does no I/O.

    Every failure is a ToolboothError; it is an UncertainError if a request may have taken effect.
    The upstream's own explanation goes whole under the detail `said`, as a list of texts or JSON values.
    The gateway cleans it before it cuts it, since nothing would recognise a part of a secret.
    """

    def __init__(
        self, name: str, config: ConfigT, settings: Settings, read_upload: Callable[[str], bytes]
    ) -> None:
        self.name = name
        self.config = config  # With the real values in place of its placeholders.
        self.settings = settings
        self.read_upload = read_upload  # Takes a location that starts with `upload:`.
        self.timeout = config.timeout or settings.upstream_timeout.total_seconds()

    @abstractmethod
    def discover(self, unless: str | None = None) -> Found | None:
        """Find the tools. None, with no tools built, if the description's digest is `unless`."""

    @abstractmethod
    def invoke(self, tool: Definition, arguments: Arguments, context: Context) -> Answer:
        """Send one request with validated arguments. A request that may have arrived is never repeated."""

    @abstractmethod
    def plan(self, tool: Definition, arguments: Arguments, context: Context) -> Plan:
        """Describe a write. It refuses the same arguments that `invoke` would."""

    def secrets(self) -> frozenset[str]:
        """Every spelling of this source's credentials that an upstream could echo."""
        return frozenset()

    def close(self) -> None:
        """Release connections and child processes."""


def define_each(
    makers: Iterable[tuple[str, Callable[[], Definition]]], settings: Settings
) -> tuple[list[Definition], list[str]]:
    """The definitions that could be made, and a line under its label for each that could not."""
    definitions: dict[str, Definition] = {}
    skipped = []
    for count, (label, make) in enumerate(makers, 1):
        require_few_enough(count, settings)
        try:
            made = make()
            if definitions.setdefault(made.origin, made).digest != made.digest:
                raise ToolboothError("Another tool has the same name.")
        except ToolboothError as error:
            skipped.append(f"{label}: {error.message}")
        except RecursionError:
            skipped.append(f"{label}: Its schemas are nested too deeply.")
    return list(definitions.values()), skipped


def require_few_enough(count: int, settings: Settings) -> None:
    if count > settings.max_operations:
        raise ToolboothError(f"There are more tools than {settings.limit('max_operations')}.", "too_large")
