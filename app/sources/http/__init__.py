"""HTTP to upstreams, for every kind of source that uses it."""

from .upstream import Request, Upstream

__all__ = ["Request", "Upstream"]
