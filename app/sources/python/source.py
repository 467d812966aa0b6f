import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

from ...errors import ToolboothError
from ...policy.sources import PythonConfig
from ...tools.definition import Arguments, Definition
from ..base import Answer, Context, Found, Plan, Source, define_each
from ..codebase import Codebase
from ..named import call_text, plan_of, real_arguments
from ..running import Runner, not_loaded
from .describing import definition_of
from .finding import Declared, declared_in, files_in


class _Loaded:
    """The code as it was on disk at one moment."""

    def __init__(self, path: Path) -> None:
        if not (path.is_dir() or (path.is_file() and path.suffix == ".py")):
            raise ToolboothError(f"{path} is neither a .py file nor a folder.", "tool_error")
        self.code = Codebase(path if path.is_dir() else path.parent)
        self.skipped: list[str] = []
        self.tools: dict[str, Declared] = {}
        modules = []
        for file in files_in(path) if path.is_dir() else [path]:
            try:
                with self.code.loading():
                    modules.append(self.code.load(file))
            except ToolboothError as error:
                self.skipped.append(f"{file.relative_to(self.code.folder)}: {error.message}")
        if self.skipped and not modules:
            self.code.close()
            raise ToolboothError(" ".join(self.skipped), "tool_error")
        for declared in declared_in(modules):
            self._add(declared)
        self.digest = self.code.digest()

    def _add(self, declared: Declared) -> None:
        try:
            with self.code.loading():
                first = self.tools.setdefault(declared.name, declared)
            if first is not declared:
                raise ToolboothError(f"{first.label} has the same name, {declared.name}.")
        except ToolboothError as error:
            self.skipped.append(f"{declared.label}: {error.message}")


class PythonSource(Source[PythonConfig]):
    _loaded: _Loaded | None = None

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._lock = Lock()
        self._runner = Runner(self.timeout, self.settings)

    def discover(self, unless: str | None = None) -> Found | None:
        fresh = _Loaded(Path(self.config.path).absolute())
        with self._lock:  # Unchanged code keeps its state, such as open connections.
            unchanged = self._loaded and self._loaded.digest == fresh.digest and not self._loaded.skipped
            loaded, unused = (self._loaded or fresh, fresh) if unchanged else (fresh, self._loaded)
            self._loaded = loaded
        if unused:
            unused.code.close()
        if loaded.digest == unless:
            return None

        def define(declared: Declared) -> Definition:
            with loaded.code.loading():
                return definition_of(declared, self.name, loaded.tools)

        makers = ((each.label, partial(define, each)) for each in loaded.tools.values())
        definitions, skipped = define_each(makers, self.settings)
        notes = [] if loaded.tools else ["No Tool or Endpoint was found."]
        return Found(loaded.digest, definitions, loaded.skipped + skipped, notes)

    def invoke(self, tool: Definition, arguments: Arguments, context: Context) -> Answer:
        def call(declared: Declared, converted: Arguments) -> Any:
            return declared.function(declared.instance(context))(**converted)

        return Answer(self._run(call, tool, arguments, context))

    def plan(self, tool: Definition, arguments: Arguments, context: Context) -> Plan:
        def preview(declared: Declared, converted: Arguments) -> Any:
            if declared.member or not getattr(declared.owner, "preview", None):
                return None
            function = declared.instance(context).preview
            return function(**_taken_by(function, converted))

        told = self._run(preview, tool, arguments, context)
        plan = plan_of(tool, arguments, call_text(tool.name, tool, arguments))
        if not isinstance(told, Mapping):
            text = "\n".join(map(str, told)) if isinstance(told, list) else told
            return replace(plan, summary=str(text) if text else None)
        fields = dict(told)
        summary = str(fields.pop("summary")) if "summary" in fields.keys() - arguments.keys() else None
        return replace(plan, summary=summary, told=fields)

    def close(self) -> None:
        with self._lock:
            if self._loaded:
                self._loaded.code.close()
            self._loaded = None

    def _run(
        self,
        work: Callable[[Declared, Arguments], Any],
        tool: Definition,
        arguments: Arguments,
        context: Context,
    ) -> Any:
        try:
            with self._lock:
                loaded = self._loaded = self._loaded or _Loaded(Path(self.config.path).absolute())
        except ToolboothError as error:
            raise not_loaded(error.message) from None
        if not (declared := loaded.tools.get(tool.origin)):
            raise not_loaded(" ".join([f"The code has no tool {tool.origin}.", *loaded.skipped]))

        def converted_work() -> Any:
            return work(declared, declared.signature.convert(real_arguments(tool, arguments)))

        return self._runner.run(converted_work, loaded.code, context)


def _taken_by(function: Callable[..., Any], arguments: Arguments) -> Arguments:
    parameters = inspect.signature(function).parameters
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return arguments
    return {name: value for name, value in arguments.items() if name in parameters}
