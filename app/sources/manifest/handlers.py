"""Finding the Python code that a manifest's `handler` and `method` name."""

import inspect
import re
from collections.abc import Callable
from operator import itemgetter
from os.path import isfile
from pathlib import Path
from threading import Lock
from typing import Any

from ...errors import ToolboothError
from ...tools.definition import Arguments, Definition
from ..codebase import Codebase

Handler = Callable[[Arguments], Any]


class Handlers:
    """A source's handlers, each loaded when it is first needed. Every module is a codebase of its own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._code: dict[str, Codebase] = {}
        self._found: dict[tuple[str, str, str], tuple[Codebase, Handler]] = {}
        self._lock = Lock()

    def find(self, tool: Definition) -> tuple[Codebase, Handler]:
        key = folder, handler, method = itemgetter("folder", "handler", "method")(tool.binding)
        with self._lock:
            if key not in self._found:
                if folder not in self._code:
                    self._code[folder] = Codebase(
                        self._path / folder if self._path.is_dir() else self._path.parent
                    )
                self._found[key] = self._code[folder], _load(self._code[folder], handler, method)
            return self._found[key]

    def digest(self) -> list[str]:
        return [code.digest() for code in self._code.values()]

    def close(self) -> None:
        with self._lock:
            self._found.clear()
            while self._code:
                self._code.popitem()[1].close()


def _load(code: Codebase, handler: str, method: str) -> Handler:
    """`handler` is a file or module, then perhaps an object in it: `api.py`, `api.Orders`, `api:Orders`."""
    parts = re.findall(r"[^./\\:@]+", re.sub(r"\.py(?=[:@]|$)", "", handler))
    file, names = _split(code.folder, parts)
    lowered, home = [part.lower() for part in parts], code.folder.name.lower()
    if not file and home in lowered:  # Spelt from the host's root, as modules.orders.api is.
        file, names = _split(code.folder, parts[lowered.index(home) + 1 :])
    if not file:
        raise ToolboothError(f"The handler {handler!r} names no Python file in the manifest's folder.")
    if not method and len(names) > 1:  # api.Orders.get is called on an instance.
        method = names.pop()
    with code.loading():
        owner: Any = code.load(file)
        if not names and not hasattr(owner, method) and hasattr(owner, file.stem):
            names = [file.stem]  # One class to a file, as in Services/OrderService.
        for name in names:
            owner = getattr(owner, name)
        if not callable(getattr(owner, method) if method else owner):
            raise ToolboothError(f"The handler {handler!r} needs a `method` that names a function in it.")

    def call(arguments: Arguments) -> Any:
        instance: Any = owner() if inspect.isclass(owner) else owner
        return (getattr(instance, method) if method else instance)(arguments)

    return call


def _split(folder: Path, parts: list[str]) -> tuple[Path | None, list[str]]:
    """The file that most of the leading parts name, and the other parts."""
    for end in range(len(parts), 0, -1):
        stem = folder.joinpath(*parts[:end])
        for file in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
            if isfile(file):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
                return file, parts[end:]
    return None, parts
