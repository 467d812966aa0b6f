"""Who is asking: staff and their sessions, agents' keys, and users."""
