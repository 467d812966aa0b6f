"""The log and its summaries."""
