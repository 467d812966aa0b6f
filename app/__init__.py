"""Toolbooth governs which tools AI agents may use."""

__version__ = "0.1.0"
