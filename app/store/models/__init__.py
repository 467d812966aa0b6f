"""The tables. Importing this package registers every one of them."""

from . import access, confirmations, log, policy, staff, state
from .base import Model

__all__ = ["Model", "access", "confirmations", "log", "policy", "staff", "state"]
