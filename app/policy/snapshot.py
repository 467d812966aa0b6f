"""A revision, compiled for deciding. Its parts are worked out on first use and never change."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache, partial
from typing import Any, Self

from ..tools.discovery import Discovery
from ..tools.search import Index
from . import system
from .document import Policy, Role, ToolConfig
from .patterns import first_match, select
from .sources import SourceConfig
from .tool import Tool

_UNCONFIGURED = ToolConfig()
_SYSTEM = SourceConfig(kind=system.SOURCE)


class Tools:
    """Every tool of a snapshot, in order of name."""

    def __init__(self, tools: Iterable[Tool]) -> None:
        self.by_key = {tool.key: tool for tool in sorted(tools, key=lambda tool: tool.name)}
        self._by_wire_name = {tool.wire_name.lower(): tool for tool in self.by_key.values()}
        # Many roles share a pattern such as `*.delete`, which must be tried on every name.
        self._select = lru_cache(128)(partial(select, names=sorted(self.by_key)))
        self.system = [tool for tool in self.by_key.values() if tool.system]

    def __iter__(self) -> Iterator[Tool]:
        return iter(self.by_key.values())

    def __len__(self) -> int:
        return len(self.by_key)

    def get(self, name: str) -> Tool | None:
        """By name or wire name, in any case."""
        key = name.lower()
        return self.by_key.get(key) or self._by_wire_name.get(key)

    def matching(self, pattern: str) -> list[Tool]:
        return [self.by_key[key] for key in self._select(pattern)]

    def first_patterns(self, patterns: list[str]) -> dict[str, str]:
        """For the key of each tool that is matched, the first pattern that matches it."""
        found: dict[str, str] = {}
        for pattern in reversed(patterns):
            found.update(dict.fromkeys(self._select(pattern), pattern))
        return found

    @cached_property
    def index(self) -> Index:
        return Index((tool.name, tool.description) for tool in self)


class CompiledRole:
    def __init__(self, name: str, config: Role, tools: Tools) -> None:
        self.name = name
        self.config = config
        self.allowed = tools.first_patterns(config.allowed_tools)
        self.denied = tools.first_patterns(config.denied_tools)
        for tool in tools.system:
            source = tool.key.partition(".")[0]
            pointed = (pattern for pattern in config.denied_tools if pattern.lower().startswith(source))
            self.denied.pop(tool.key, None)
            if pattern := first_match(pointed, tool.key):
                self.denied[tool.key] = pattern


class Snapshot:
    def __init__(
        self, revision: int, policy: Policy, discoveries: Mapping[str, Discovery], like: Self | None = None
    ) -> None:
        """`like` is any other snapshot. Whatever the two have in common is shared, not compiled again."""
        self.revision = revision
        self.policy = policy
        self.discoveries = discoveries
        self.identity = object()  # For caches, which should not keep a snapshot alive. Drafts share numbers.
        self.granted: dict[str, list[Tool]] = {}  # Filled by decision.granted().
        self._roles: dict[str, CompiledRole] = {}
        if like and like._tool_inputs() == self._tool_inputs():
            self.tools: Tools = like.tools
            compiled = like._roles.copy().items()
            self._roles = {name: role for name, role in compiled if role.config is policy.roles.get(name)}
            if like.policy.methods == policy.methods:
                known = like.granted.copy().items()
                self.granted = {
                    name: tools for name, tools in known if like.config_of(name) == self.config_of(name)
                }
        else:
            self.tools = Tools(self._make_tools(like.tools.by_key if like else {}))

    def role(self, name: str) -> CompiledRole:
        if name not in self._roles:
            self._roles[name] = CompiledRole(name, self.config_of(name), self.tools)
        return self._roles[name]

    def config_of(self, role: str) -> Role:
        """A role that does not exist grants what an empty one does."""
        return self.policy.roles.get(role) or Role()

    def agents_of(self, role: str) -> list[str]:
        return sorted(name for name, agent in self.policy.agents.items() if agent.role == role)

    def _tool_inputs(self) -> tuple[Any, ...]:
        return dict(self.discoveries), self.policy.sources, self.policy.tools

    def _make_tools(self, made: Mapping[str, Tool]) -> Iterator[Tool]:
        for definition in system.definitions():
            yield made.get(definition.name) or Tool(definition, system.SOURCE, _SYSTEM, _UNCONFIGURED)
        for source, settings in self.policy.sources.items():
            alike: dict[int, bool] = {}  # Comparing settings once a tool would cost more than making it.
            for definition in self.discoveries[source].definitions:
                config = self.policy.tools.get(definition.name, _UNCONFIGURED)
                old = made.get(definition.name.lower())
                if old and old.definition is definition and (old.config is config or old.config == config):
                    if id(old.settings) not in alike:
                        alike[id(old.settings)] = old.settings == settings
                    if alike[id(old.settings)]:
                        yield old
                        continue
                yield Tool(definition, source, settings, config)
