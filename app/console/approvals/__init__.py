"""Held writes, as staff see and decide them."""
