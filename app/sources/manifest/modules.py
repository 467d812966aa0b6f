"""One module's manifest, and the definitions of the tools that it provides."""

from dataclasses import dataclass
from typing import Any, Self

from ...documents import read_document
from ...errors import ToolboothError
from ...tools.build import define
from ...tools.definition import Definition, Schema
from ...tools.keys import rename_keys
from ...tools.methods import READS, Method
from ...tools.verbs import method_of
from ..named import reader_of, require_plain_name
from .hints import read_hints

_WRITING_MODES = {"write", "readwrite", "read_write", "read-write", "rw", "mutation", *(set(Method) - READS)}


@dataclass(frozen=True)
class Module:
    folder: str  # Within the source's folder.
    title: str
    alias: str
    provides: dict[str, Any]

    @classmethod
    def parse(cls, data: bytes, label: str, folder: str) -> Self:
        document = read_document(data, label)
        api = document.get("api") or {} if isinstance(document, dict) else None
        provides = api.get("provides") or {} if isinstance(api, dict) else None
        if not isinstance(provides, dict):
            raise ToolboothError(f"{label}: a manifest is an object, whose api.provides maps names to tools.")
        return cls(
            folder, str(document.get("name") or ""), str(document.get("alias") or "").strip(), provides
        )

    def definition(self, name: str, prefix: str) -> Definition:
        if not name.startswith(f"{prefix}."):
            raise ToolboothError(f"Its name must start with “{prefix}.”.")
        require_plain_name(name)
        description, schema, renamed = self._described(name)
        entry = self.provides[name]
        method = method_of(name)
        # Hosts mean different things by `mode`, so it is believed only where it asks for more care.
        if method.is_read and str(entry.get("mode")).strip().lower() in _WRITING_MODES:
            method = Method.ACTION
        binding = {
            "folder": self.folder,
            "handler": str(entry.get("handler") or "").strip(),
            "method": str(entry.get("method") or "").strip(),
            "renamed": renamed,
            "reader": reader_of(name, schema, self._schema),
        }
        return define(
            name=name, origin=name, method=method, description=description, schema=schema, binding=binding
        )

    def _described(self, name: str) -> tuple[str, Schema, dict[str, str]]:
        if not isinstance(entry := self.provides.get(name), dict):
            raise ToolboothError("It must be an object.")
        description = str(entry.get("description") or "")
        if not (schema := entry.get("input_schema") or entry.get("inputSchema")):
            description, schema = read_hints(description)
        return description, *rename_keys(schema)

    def _schema(self, name: str) -> Schema | None:
        try:
            return self._described(name)[1]
        except ToolboothError:
            return None
