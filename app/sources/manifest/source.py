import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ... import jsontext
from ...errors import ToolboothError
from ...policy.sources import UPLOAD, ManifestConfig
from ...tools.definition import Arguments, Definition
from ..base import Answer, Context, Found, Plan, define_each
from ..http import Request
from ..http.source import HttpSource
from ..named import call_text, plan_of, real_arguments, shown_arguments
from ..running import Runner, not_loaded
from .handlers import Handlers
from .modules import Module

BRIDGE = "/api/v1/internal/agent/tools/"


class ManifestSource(HttpSource[ManifestConfig]):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._path = Path(self.config.path).absolute()
        self._handlers = Handlers(self._path)
        self._digest = ""
        self._runner = Runner(self.timeout, self.settings)

    def discover(self, unless: str | None = None) -> Found | None:
        is_local = not (self.config.remote or self.config.path.startswith(UPLOAD))
        if self.config.in_process and not is_local:
            raise ToolboothError("A manifest that is not a file on this machine needs a base_url.")
        is_folder = is_local and self._path.is_dir()
        modules, skipped = self._read_folder() if is_folder else ([self._read(self.config.path, "")], [])
        modules, notes = self._switched_on(modules)
        handlers = Handlers(self._path)

        def define(module: Module, name: str) -> Definition:
            tool = module.definition(name, module.alias if is_folder else self.name)
            if self.config.in_process:
                handlers.find(tool)
            return tool

        makers = [(name, partial(define, module, name)) for module in modules for name in module.provides]
        definitions, left_out = define_each(makers, self.settings)
        digest = jsontext.digest([modules, skipped, left_out, handlers.digest()])
        if digest != self._digest:  # Unchanged code keeps its state, such as open connections.
            handlers, self._handlers, self._digest = self._handlers, handlers, digest
        handlers.close()
        if left_out and not definitions and not is_folder:
            raise ToolboothError(f"None of the manifest's tools can be used. {left_out[0]}")
        title = modules[0].title if len(modules) == 1 else ""
        return None if digest == unless else Found(digest, definitions, skipped + left_out, notes, title)

    def invoke(self, tool: Definition, arguments: Arguments, context: Context) -> Answer:
        arguments = real_arguments(tool, arguments)
        if self.config.base_url:
            return _unwrapped(self.upstream.send(_request(tool, arguments), context))
        try:
            code, handler = self._handlers.find(tool)
        except ToolboothError as error:
            raise not_loaded(error.message) from None
        own = jsontext.loads(jsontext.dumps(arguments))  # The log must not see the handler's changes.
        return Answer(self._runner.run(partial(handler, own), code, context))

    def plan(self, tool: Definition, arguments: Arguments, context: Context) -> Plan:
        if self.config.base_url:
            text = self.upstream.render(_request(tool, shown_arguments(tool, arguments)), context)
        else:
            text = call_text(f"{tool.binding['handler']} {tool.binding['method']}".strip(), tool, arguments)
        return plan_of(tool, arguments, text)

    def close(self) -> None:
        super().close()
        self._handlers.close()

    def _read(self, location: str, folder: str) -> Module:
        label = f"{folder}/module.json" if folder else Path(location.partition("?")[0]).name
        return Module.parse(self.read(location), label, folder)

    def _read_folder(self) -> tuple[list[Module], list[str]]:
        if not (files := [*self._path.glob("module.json"), *sorted(self._path.glob("[!.]*/module.json"))]):
            message = f"There is no module.json in {self._path}, or in the folders directly inside it."
            raise ToolboothError(message)
        modules: dict[str, Module] = {}
        skipped = []
        for file in files:
            folder = "" if file.parent == self._path else file.parent.name
            try:
                module = self._read(str(file), folder)
            except ToolboothError as error:
                skipped.append(error.message)
                continue
            if fault := _alias_fault(module, modules):
                skipped += [f"{file.relative_to(self._path)}: {fault}"] if module.provides else []
            else:
                modules[module.alias.lower()] = module
        return list(modules.values()), skipped

    def _switched_on(self, modules: list[Module]) -> tuple[list[Module], list[str]]:
        off = {alias.lower() for alias in self.config.disabled_modules}
        unknown = sorted(off - {module.alias.lower() for module in modules})
        notes = [f"disabled_modules names {alias}, which is no module's alias." for alias in unknown]
        return [module for module in modules if module.alias.lower() not in off], notes


def _alias_fault(module: Module, earlier: dict[str, Module]) -> str:
    alias = module.alias.lower()
    if alias == "system":
        return "The alias `system` is reserved."
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", alias):
        return "It needs an alias: a letter, then letters, digits, hyphens or underscores."
    return f"The module in {earlier[alias].folder or '.'} has the same alias." if alias in earlier else ""


def _request(tool: Definition, arguments: Arguments) -> Request:
    body = jsontext.dumps({"arguments": arguments})
    headers = {"content-type": "application/json"}
    return Request("POST", BRIDGE + tool.origin, headers=headers, body=body, is_read=tool.method.is_read)


def _unwrapped(answer: Answer) -> Answer:
    """The host may be another Toolbooth. Any other host's answer is the result as it stands."""
    match answer.value:
        case {"status": "ok", "call_id": _, "result": result, **others} if not others:
            return replace(answer, value=result)
        case {"status": "confirmation_required", "confirmation": _} if answer.status == 202:
            message = "The host has not run the call: it wants a confirmation of its own. Then call again."
            raise ToolboothError(message, "upstream_error", upstream_status=202, said=[answer.value])
    return answer
