"""Staff, their sessions and their tokens."""
