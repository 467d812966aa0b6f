"""Every tool in one list, and the pages of each."""
