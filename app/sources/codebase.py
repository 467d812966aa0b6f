"""Importing an administrator's Python files.

Each folder becomes a package under a name of its own, so nothing is added to `sys.path`, two
folders may hold files of the same name, and opening a folder again reads it again.
"""

import builtins
import hashlib
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from importlib.util import find_spec, module_from_spec
from itertools import count
from pathlib import Path
from threading import RLock
from types import CodeType, ModuleType
from typing import Any, ClassVar

from ..errors import ToolboothError

_NEVER_SHADOWED = sys.stdlib_module_names | {"toolbooth"}
_numbers = count(1)
_loading = RLock()  # Standard output belongs to the whole process, so one thread at a time diverts it.


class Codebase:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.package = f"_toolbooth_code_{next(_numbers)}"
        self._folders_used = {folder}
        self._builtins = vars(builtins) | {"__import__": self._import}
        root = ModuleSpec(self.package, None, is_package=True)
        root.submodule_search_locations = [str(folder)]
        sys.modules[self.package] = module_from_spec(root)
        _Finder.codebases[self.package] = self

    def load(self, file: Path) -> ModuleType:
        """The module in `file`, which lies in the folder. Call it inside `loading()`."""
        parts = file.relative_to(self.folder).with_suffix("").parts
        if any("." in part for part in parts):
            raise ToolboothError("Python cannot import a file with a dot in its name.")
        if parts == ("__init__",):
            root = sys.modules[self.package]
            _Loader(self.package, str(file), self._builtins).exec_module(root)
            return root
        return import_module(".".join((self.package, *parts)).removesuffix(".__init__"))

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Around whatever runs the code for discovery: it cannot print among results, or end the process."""
        try:
            with _loading, redirect_stdout(sys.stderr):
                yield
        except (ToolboothError, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise ToolboothError(self.explain(error), "tool_error") from None

    def explain(self, error: BaseException) -> str:
        """An exception in one line, with the last place in this code that it passed through."""
        text = f"{type(error).__name__}: {error}".replace(f"{self.package}.", "")
        frames = [
            (Path(frame.f_code.co_filename), line) for frame, line in traceback.walk_tb(error.__traceback__)
        ]
        places = [f" ({file.name}, line {line})" for file, line in frames if file.is_relative_to(self.folder)]
        return " ".join(text.split()) + "".join(places[-1:])

    def digest(self) -> str:
        """Of the files loaded so far and those beside them, which a tool may import once it is called."""
        files = sorted(file for folder in list(self._folders_used) for file in folder.glob("[!.]*.py"))
        total = hashlib.sha256()
        for file in files:
            try:
                content = hashlib.sha256(file.read_bytes()).hexdigest()
            except OSError as error:
                content = str(error.errno)
            total.update(ascii((file.relative_to(self.folder).parts, content)).encode())
        return total.hexdigest()

    def close(self) -> None:
        _Finder.codebases.pop(self.package, None)
        for name in list(sys.modules):
            if name.partition(".")[0] == self.package:
                sys.modules.pop(name, None)

    def find(self, name: str, folder: str) -> ModuleSpec | None:
        spec = FileFinder(folder, (SourceFileLoader, [".py"])).find_spec(name)
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin, self._builtins)
            self._folders_used.add(Path(spec.origin).parent)
        return spec

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        """The code's own `import`, which finds its siblings first, as a script's does."""
        first = name.partition(".")[0]
        if level or not self._is_sibling(first, importer=(globals or {}).get("__name__")):
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{first}"]

    def _is_sibling(self, name: str, importer: str | None) -> bool:
        # A file is often named after the library that it wraps: in stripe.py, `import stripe` is the library.
        if name in _NEVER_SHADOWED or (importer == f"{self.package}.{name}" and self._is_file(name)):
            return False
        if self._is_file(name) or self._is_file(f"{name}/__init__"):
            return True
        return (self.folder / name).is_dir() and find_spec(name) is None

    def _is_file(self, stem: str) -> bool:
        return (self.folder / f"{stem}.py").is_file()


class _Finder:
    codebases: ClassVar[dict[str, Codebase]] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        codebase = self.codebases.get(name.partition(".")[0])
        return codebase.find(name, path[0]) if codebase and path else None


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, own_builtins: dict[str, Any]) -> None:
        super().__init__(name, path)
        self._builtins = own_builtins

    def get_code(self, fullname: str) -> CodeType:
        """Never cached bytecode, which misses an edit of the same size within the same second."""
        return self.source_to_code(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        super().exec_module(module)


sys.meta_path.insert(0, _Finder())
