"""The sources, and the pages of each."""
