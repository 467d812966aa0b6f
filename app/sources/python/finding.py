"""Which objects in a module are tools."""

import copy
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from ...toolkit import Endpoint, Tool
from ...tools.words import snake
from ..base import Context
from .signature import Signature

_ABSENT = object()


@dataclass(frozen=True)
class Declared:
    """One tool: a `Tool`, or one public method of an `Endpoint`. The owner is a class or an instance."""

    owner: Any
    member: str | None = None

    @property
    def kind(self) -> type:
        return _class_of(self.owner)

    @property
    def label(self) -> str:
        return f"{self.kind.__name__}.{self.member}" if self.member else self.kind.__name__

    def attribute(self, name: str, default: Any = None) -> Any:
        value = getattr(self.owner, name, default)
        return getattr(self.owner(), name) if isinstance(value, property | cached_property) else value

    @property
    def name(self) -> str:
        suffix = "Endpoint" if self.member else "Tool"
        own = self.attribute("name") or snake(self.kind.__name__.removesuffix(suffix) or suffix)
        return f"{own}.{'list' if self.member == 'index' else self.member}" if self.member else own

    def function(self, instance: Any) -> Callable[..., Any]:
        function: Callable[..., Any] = getattr(instance, self.member or "call")
        return function

    @cached_property
    def signature(self) -> Signature:
        unbound = inspect.isclass(self.owner) and inspect.isfunction(
            inspect.getattr_static(self.owner, self.member or "call")
        )
        return Signature(self.function(self.owner), takes_self=unbound)

    def instance(self, context: Context) -> Any:
        instance: Any = self.owner() if inspect.isclass(self.owner) else copy.copy(self.owner)
        with suppress(AttributeError):  # An object with slots has `current_context()`.
            object.__setattr__(instance, "context", context)  # A frozen dataclass takes it too.
        return instance


def files_in(folder: Path) -> Iterator[Path]:
    """A folder's modules and those of its packages, less private ones and tests."""
    if (folder / "__init__.py").is_file():
        yield folder / "__init__.py"
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "_", "test_", "conftest.")) or path.name == "tests":
            continue
        if path.suffix == ".py":
            yield path
        elif (path / "__init__.py").is_file():
            yield from files_in(path)


def declared_in(modules: Iterable[ModuleType]) -> Iterator[Declared]:
    owners: dict[int, Any] = {}
    own_modules = set()
    for module in modules:
        own_modules.add(module.__name__)
        owners |= {
            id(value): value
            for name, value in vars(module).items()
            if not name.startswith("_") and (_is_tool(value) or _is_endpoint(value))
        }
    instantiated = {type(owner) for owner in owners.values()}
    bases = {base for owner in owners.values() for base in _class_of(owner).__mro__[1:]}
    mere_bases = {
        base
        for base in bases
        if base.__module__ not in own_modules or not (_has(base, "call") or _is_endpoint(base))
    }
    for owner in owners.values():
        if inspect.isclass(owner) and (owner in instantiated | mere_bases or inspect.isabstract(owner)):
            continue
        if _is_endpoint(owner):
            yield from (Declared(owner, member) for member in _public_methods(_class_of(owner)))
        else:
            yield Declared(owner)


def _class_of(owner: Any) -> type:
    return owner if issubclass(type(owner), type) else type(owner)  # isinstance() would touch a proxy.


def _has(value: Any, *names: str) -> bool:
    # Statically, since a module may hold proxies, such as flask.request, that fail when touched.
    return any(inspect.getattr_static(value, name, _ABSENT) is not _ABSENT for name in names)


def _is_tool(value: Any) -> bool:
    if issubclass(type(value), type) and Tool in value.__mro__[1:]:
        return True  # Even with no `call`, so that its absence is reported.
    if issubclass(type(value), ModuleType) or not _has(value, "call"):
        return False
    return _has(value, "name", "description", "input_schema", "method", "permission")


def _is_endpoint(value: Any) -> bool:
    kind = _class_of(value)
    if issubclass(kind, Tool | Endpoint):
        return issubclass(kind, Endpoint)
    return (
        not _has(value, "call")
        and _has(value, "permission")
        and bool({"index", "get"} & {*_public_methods(kind)})
    )


def _public_methods(kind: type) -> list[str]:
    members = {name: inspect.getattr_static(kind, name, None) for name in dir(kind)}
    return [
        name
        for name, member in members.items()
        if not name.startswith("_")
        and not hasattr(Endpoint, name)
        and (inspect.isfunction(member) or isinstance(member, staticmethod | classmethod))
    ]
