"""MCP servers as sources. The SDK is slow to import, and is imported with this package alone."""
