"""Where tools come from. Each kind is imported when first used, since some load large libraries."""

from collections.abc import Callable
from importlib import import_module

from ..policy.sources import SourceConfig
from ..settings import Settings
from .base import Source

_CLASSES = {
    "openapi": "OpenApiSource",
    "manifest": "ManifestSource",
    "mcp": "McpSource",
    "python": "PythonSource",
}


def open_source(
    name: str, config: SourceConfig, settings: Settings, read_upload: Callable[[str], bytes]
) -> Source[SourceConfig]:
    kind = getattr(import_module(f".{config.kind}.source", __name__), _CLASSES[config.kind])
    source: Source[SourceConfig] = kind(name, config, settings, read_upload)
    return source
