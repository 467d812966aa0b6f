"""Every tool in one list, and the pages of each."""

from . import editing, listing, page, trying
from .lookup import blueprint

__all__ = ["blueprint", "editing", "listing", "page", "trying"]
