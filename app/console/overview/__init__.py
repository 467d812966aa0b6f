"""The first page, and its charts."""
