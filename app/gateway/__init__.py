"""The call path, the catalog, confirmations and changes to policy."""
