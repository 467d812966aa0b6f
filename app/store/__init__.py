"""The database, its migrations, and encryption of what must not be read from it."""
