"""Agents, their keys, and how to hand one to a client."""
