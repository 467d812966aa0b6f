"""A tool as the policy makes it: its definition, with its source's settings and its own applied."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

from .. import jsontext
from ..tools.definition import Arguments, Definition, Rights, Schema
from ..tools.methods import Method
from ..tools.paging import describe_page, limit_page
from ..tools.sensitive import mask_secrets
from ..tools.tags import strip_tags
from ..tools.validation import validator
from . import system
from .document import ToolConfig
from .sources import SourceConfig

_LISTING_OVERHEAD = 100  # Bytes of keys and punctuation around one tool in a catalog.


class Tool:
    """Never changed once made, so snapshots share it and what it has worked out."""

    def __init__(
        self, definition: Definition, source: str, settings: SourceConfig, config: ToolConfig
    ) -> None:
        self.definition = definition
        # Sources read the method to know what may be sent twice, so they must see the policy's.
        self.invoked = replace(definition, method=config.method) if config.method else definition
        self.source = source
        self.settings = settings
        self.config = config
        self.name = definition.name
        self.key = definition.name.lower()
        self.wire_name = definition.wire_name
        self.resource = definition.resource
        self.method = config.method or definition.method
        self.built_in = source == system.SOURCE
        self.system = self.built_in or (definition.system and self.method.is_read)
        self.scope = config.scope or definition.scope
        self.superuser_only = _first(config.superuser_only, definition.superuser_only)
        self.enabled = _first(config.enabled, not self.caution)
        self.listings: dict[str, bytes] = {}  # This tool's part of a catalog, by format.

    @property
    def caution(self) -> str:
        """Why the tool is off until someone enables it. Overriding the method can only add a reason."""
        made_a_write = not self.method.is_read and not self.built_in
        return self.definition.caution or ("The policy makes it a write." if made_a_write else "")

    @property
    def state(self) -> Literal["enabled", "disabled", "unreviewed"]:
        return "unreviewed" if self.definition.unreviewed else "enabled" if self.enabled else "disabled"

    @property
    def rights(self) -> Rights:
        if self.config.permission:
            return Rights.EXPLICIT
        if self.definition.rights is Rights.INFERRED and self.settings.rights == "downstream":
            return Rights.DOWNSTREAM
        return self.definition.rights

    @cached_property
    def permission(self) -> str | None:
        """What a user must hold for an agent to call this tool for them."""
        if self.rights is Rights.INFERRED:
            level = "view" if self.method.is_read else "create" if self.method is Method.CREATE else "manage"
            return f"{self.name.rpartition('.')[0]}.{level}"
        return (
            self.config.permission or self.definition.permission if self.rights is Rights.EXPLICIT else None
        )

    @cached_property
    def categories(self) -> list[str]:
        """With none, the tool belongs to every category."""
        named = (
            words for name, words in self.settings.categories.items() if same_resource(name, self.resource)
        )
        return self.config.categories or next(named, []) or list(self.definition.categories)

    @property
    def description(self) -> str:
        return "\n\n".join(filter(None, (self.definition.description, self.config.description)))

    @property
    def size(self) -> int:
        """About how many bytes the tool adds to a catalog."""
        texts = len(self.definition.description) + len(self.config.description) + 2 * len(self.name)
        return len(self.definition.published) + texts + _LISTING_OVERHEAD

    def input_schema(self) -> Schema:
        """A fresh copy of the schema that models see."""
        schema: Schema = jsontext.loads(self.definition.published)
        for name, text in self.config.params.items():
            if name in schema.get("properties", ()):
                schema["properties"][name]["description"] = strip_tags(text)
        return (
            describe_page(schema, self.definition, self.settings.page_limit)
            if self.method.is_read
            else schema
        )

    def checked(self, arguments: Arguments) -> Arguments:
        """The arguments as they will be sent, or an `invalid_arguments` error."""
        if self.method.is_read:
            arguments = limit_page(self.definition, arguments, self.settings.page_limit)
        self._validate(arguments)
        return arguments

    def masked(self, arguments: Arguments) -> Any:
        """Without the values that are secret by their name or by the schema."""
        return mask_secrets(arguments, self._telling_schema)

    @cached_property
    def _telling_schema(self) -> Schema | None:
        """Following a schema costs more than the rest of masking, and few mark anything."""
        encoded = jsontext.dumps(self.definition.schema)
        return self.definition.schema if b'"password"' in encoded or b'"writeOnly"' in encoded else None

    @cached_property
    def _validate(self) -> Callable[[Arguments], None]:
        return validator(self.definition.schema)


def same_resource(one: str, other: str) -> bool:
    return one.lower().replace("_", "") == other.lower().replace("_", "")


def _first(override: bool | None, default: bool) -> bool:
    return default if override is None else override
