"""What the sources share whose tools are called by name, with one object of arguments."""

import re
from collections.abc import Callable
from typing import Any

from .. import jsontext
from ..errors import ToolboothError
from ..tools.definition import Arguments, Definition, Schema
from ..tools.methods import Method
from ..tools.sensitive import mask_secrets
from .base import Plan

PLAIN_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)*", re.ASCII)


def require_plain_name(name: str) -> None:
    if not PLAIN_NAME.fullmatch(name):
        raise ToolboothError("A name is made of ASCII letters, digits, underscores, hyphens and dots.")


def real_arguments(tool: Definition, arguments: Arguments) -> Arguments:
    """Under the names that the tool itself knows them by."""
    renamed = tool.binding["renamed"]
    return {renamed.get(key, key): value for key, value in arguments.items()} if renamed else arguments


def shown_arguments(tool: Definition, arguments: Arguments) -> Arguments:
    masked: Arguments = mask_secrets(real_arguments(tool, mask_secrets(arguments, tool.schema)))
    return masked  # Twice, since only one of an argument's two names may say that it is a secret.


def reader_of(origin: str, schema: Schema, schemas: Callable[[str], Schema | None]) -> dict[str, Any] | None:
    """For `orders.update`, the tool `orders.get` if it needs only arguments that this one has too."""
    owner, _, action = origin.rpartition(".")
    if action == "get" or not (keys := (schemas(f"{owner}.get") or {}).get("required")):
        return None
    shared = all(key in schema.get("properties", ()) for key in keys)
    return {"origin": f"{owner}.get", "keys": keys} if shared else None


def plan_of(tool: Definition, arguments: Arguments, request: str) -> Plan:
    reader = tool.binding.get("reader")
    if not reader or tool.method is Method.CREATE or not all(key in arguments for key in reader["keys"]):
        reader = {"keys": (), "origin": None}
    fields, masked = (
        real_arguments(tool, {key: value for key, value in each.items() if key not in reader["keys"]})
        for each in (arguments, mask_secrets(arguments, tool.schema))
    )
    target = {key: arguments[key] for key in reader["keys"]}
    return Plan(request, fields, masked, target, read_with=reader["origin"])


def call_text(what: str, tool: Definition, arguments: Arguments) -> str:
    return f"{what}\n\n{jsontext.dumps(shown_arguments(tool, arguments)).decode()}"
