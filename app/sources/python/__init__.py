"""Python code as a source: the `Tool` and `Endpoint` classes in a file or a folder."""
