"""Roles: editing one, what it has used, and the matrix of all."""
