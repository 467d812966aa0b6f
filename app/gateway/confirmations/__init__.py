"""Held writes: their previews, their states, and the gate that runs each at most once."""
