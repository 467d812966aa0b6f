"""What a tool is: names, methods, schemas, argument validation, redaction and search."""
