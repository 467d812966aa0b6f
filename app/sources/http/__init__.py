"""HTTP to upstreams, for every kind of source that uses it."""

from .addresses import is_forbidden, resolve
from .upstream import Request, Upstream

__all__ = ["Request", "Upstream", "is_forbidden", "resolve"]
