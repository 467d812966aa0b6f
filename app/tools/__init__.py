"""What a tool is: names, methods, schemas, argument validation, secrets and search."""
