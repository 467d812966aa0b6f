"""Tools from a Swagger 2.0 or OpenAPI 3 description."""

from .source import OpenApiSource

__all__ = ["OpenApiSource"]
