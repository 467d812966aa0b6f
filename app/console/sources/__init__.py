"""The sources, and the pages of each."""

from . import connection, pages, settings, upstream_changes
from .lookup import blueprint

__all__ = ["blueprint", "connection", "pages", "settings", "upstream_changes"]
