"""The tools that one caller may use, in the shape it asks for."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cachetools import LRUCache

from .. import jsontext
from ..errors import ToolboothError
from ..policy.caller import Caller
from ..policy.decision import visible
from ..policy.document import Role
from ..policy.rules import requirements, wording
from ..policy.snapshot import Snapshot
from ..policy.tool import Tool
from ..tools.formats import FORMATS, shape
from ..tools.portable import refit
from ..tools.search import selected_categories
from ..wording import suggestion

OUR_FORMAT = "toolbooth"
_CACHED_BYTES = 64 * 2**20
_CACHED_REFERENCES = 2_000_000
_SEARCH_RESULTS = 10
_FEWEST_AFTER_NARROWING = 3


@dataclass(frozen=True, slots=True)
class Encoded:
    tools: bytes  # A JSON array.
    digest: str


class Selection:
    """Some tools of one revision, with a short name for exactly that set."""

    def __init__(self, snapshot: Snapshot, role: str, tools: Sequence[Tool]) -> None:
        self.tools = tools
        self.snapshot = snapshot
        self.role_name, self.role = role, snapshot.role(role).config
        names = hashlib.sha256(" ".join([tool.key for tool in tools]).encode()).digest()
        self.identity = (snapshot.identity, role if self.role.require else None, names)

    def only(self, tools: Sequence[Tool]) -> Selection:
        return Selection(self.snapshot, self.role_name, tools)

    def listed(self) -> Selection:
        """What is shown unasked, which for a role that lists by search is the system tools."""
        return self if self.role.listing == "all" else self.only([tool for tool in self.tools if tool.system])


class Catalogs:
    """Callers with the same rights share one decision, and those who see the same tools one encoding."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._listed: LRUCache[object, Selection] = LRUCache(
            _CACHED_REFERENCES, lambda each: len(each.tools) + 100
        )
        self._encoded: LRUCache[object, Encoded] = LRUCache(_CACHED_BYTES, lambda each: len(each.tools) + 500)

    def usable(self, snapshot: Snapshot, caller: Caller) -> Selection:
        if snapshot is not self._snapshot:
            with self._lock:
                self._listed.clear()
                self._snapshot = snapshot
        anyone = replace(caller, key=None, user=caller.user and replace(caller.user, name=""))
        key = (snapshot.identity, anyone)
        with self._lock:
            if selection := self._listed.get(key):
                return selection
        selection = Selection(snapshot, caller.role, visible(snapshot, caller))
        with self._lock:
            self._listed[key] = selection
        return selection

    def encoded(self, selection: Selection, format: str, page: slice = slice(None)) -> Encoded:
        key = (selection.identity, format, page.start, page.stop)
        with self._lock:
            if encoded := self._encoded.get(key):
                return encoded
        if format != OUR_FORMAT and format not in FORMATS:
            raise ToolboothError(f"There is no format {format}. Use one of: {', '.join(FORMATS)}.")
        tools = b"[%b]" % b",".join(
            [_listing(tool, selection.role, format) for tool in selection.tools[page]]
        )
        encoded = Encoded(tools, hashlib.sha256(tools).hexdigest()[:24])
        if len(tools) < _CACHED_BYTES // 2:
            with self._lock:
                self._encoded[key] = encoded
        return encoded


def _listing(tool: Tool, role: Role, format: str) -> bytes:
    if role.require and requirements(role, tool):
        return jsontext.dumps(describe(tool, role, format))
    if format not in tool.listings:
        tool.listings[format] = jsontext.dumps(describe(tool, role, format))
    return tool.listings[format]


def describe(tool: Tool, role: Role, format: str = OUR_FORMAT) -> dict[str, Any]:
    description, schema = tool.description, tool.input_schema()
    if bounds := [f"{path} {wording(test)}" for path, test in requirements(role, tool) if test != "any"]:
        description = f"{description}\n\nAllowed only when {'; '.join(bounds)}.".strip()
        _publish_bounds(schema, role, tool)
    if bounds or tool.config.description or tool.config.params:
        description, schema = refit(description, schema)
    if format != OUR_FORMAT:
        return shape(
            format, wire_name=tool.wire_name, description=description, method=tool.method, schema=schema
        )
    return {
        "name": tool.name,
        "wire_name": tool.wire_name,
        "description": description,
        "inputSchema": schema,
        "method": tool.method,
        "categories": tool.categories,
    }


def _publish_bounds(schema: dict[str, Any], role: Role, tool: Tool) -> None:
    """Where a schema can say what a rule requires, it does, since models heed it better than prose."""
    for path, test in requirements(role, tool):
        if test == "any" or (target := schema.get("properties", {}).get(path)) is None:
            continue
        if not test.optional and path not in schema.setdefault("required", []):
            schema["required"].append(path)
        for keyword, bound, tighter in (("minimum", test.at_least, max), ("maximum", test.at_most, min)):
            if bound is not None:
                target[keyword] = tighter(bound, target.get(keyword, bound))


def narrowed(usable: Selection, categories: Collection[str], query: str) -> Selection:
    """System tools always stay, and a tool with no category is in all of them."""
    snapshot, tools = usable.snapshot, [tool for tool in usable.tools if not tool.system]
    if categories:
        known = {name.lower() for name in snapshot.policy.categories}
        known.update(name.lower() for tool in tools for name in tool.categories)
        for name in categories:
            if name.lower() not in known:
                raise ToolboothError(f"There is no category {name}.{suggestion(name, known)}")
        tools = _in_categories(tools, categories)
    system_tools = [tool for tool in usable.tools if tool.system]
    if not query:
        return usable.only(sorted(tools + system_tools, key=lambda tool: tool.name))
    chosen = selected_categories(query, snapshot.policy.categories)
    kept = _in_categories(tools, chosen) if chosen else _ranked(snapshot, tools, query)
    if len(kept) < _FEWEST_AFTER_NARROWING:
        kept = tools
    return usable.only([*dict.fromkeys(_ranked(snapshot, kept, query) + kept), *system_tools])


def _in_categories(tools: list[Tool], categories: Collection[str]) -> list[Tool]:
    wanted = {name.lower() for name in categories}
    return [
        tool
        for tool in tools
        if not tool.categories or any(name.lower() in wanted for name in tool.categories)
    ]


def _ranked(snapshot: Snapshot, tools: Sequence[Tool], query: str) -> list[Tool]:
    by_name = {tool.name: tool for tool in tools}
    return [by_name[name] for name in snapshot.tools.index.rank(query, by_name)]


def search(usable: Selection, query: str) -> list[dict[str, Any]]:
    """The best matches by their words, then tools of a category that the query selects."""
    tools = [tool for tool in usable.tools if not tool.built_in]
    hits = _ranked(usable.snapshot, tools, query)
    if chosen := selected_categories(query, usable.snapshot.policy.categories):
        hits += _in_categories([tool for tool in tools if tool.categories], chosen)
    return [describe(tool, usable.role) for tool in list(dict.fromkeys(hits))[:_SEARCH_RESULTS]]
