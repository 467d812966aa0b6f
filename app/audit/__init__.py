"""The log: writing, chaining, querying, exporting and pruning."""
