"""From a description to the definitions of its tools."""

from dataclasses import replace
from functools import partial

from ... import jsontext
from ...errors import ToolboothError
from ...policy.sources import OpenApiConfig
from ...tools.build import define
from ...tools.definition import Definition
from ...tools.methods import Method
from ..base import Found, define_each, require_few_enough
from ..http.messages import escape
from ..http.source import HttpSource
from .arguments import Inputs
from .binding import PARAMETER, Binding, Slot
from .description import Description, digest_of, mapping, text
from .files import Files
from .naming import Namer
from .operations import Operation, operations_in
from .reserved import Reserved
from .routes import Routes
from .schemas import Schemas

MAX_PATH = 1000


def discover(source: HttpSource[OpenApiConfig], unless: str | None) -> Found | None:
    files = Files(source.config.spec, source.read, source.settings)
    if digest_of(files.original) == unless or (description := Description(files)).digest == unless:
        return None
    skipped: list[str] = []
    by_origin: dict[str, Operation] = {}
    for operation in operations_in(description, skipped):
        require_few_enough(len(by_origin) + 1, source.settings)
        if len(operation.path) > MAX_PATH or operation.path.count("/") > 100:
            skipped.append(f"{operation.origin[:100]}…: Its path is too long.")
        else:
            by_origin[operation.origin] = operation
    operations = list(by_origin.values())
    builder = _Builder(source.name, source.config, description, operations)
    makers = ((each.origin, partial(builder.define, each)) for each in operations)
    definitions, left_out = define_each(makers, source.settings)
    notes = sorted(description.unread.values())
    if operations and not source.config.base_url:
        notes.append(_note_on({operation.server for operation in operations}))
    if not operations and not skipped:
        notes.append("The description has no operations under `paths`.")
    title = text(mapping(description.root.get("info")).get("title"))
    return Found(description.digest, definitions, skipped + left_out, notes, title, description.field_names)


def _note_on(servers: set[str]) -> str:
    if "" in servers:
        return "The description names no usable server. Set base_url."
    named = ", ".join(sorted(servers)[:3])
    return f"There is no base_url, so calls go to {named}, which the description names."


class _Builder:
    def __init__(
        self, source: str, config: OpenApiConfig, description: Description, operations: list[Operation]
    ) -> None:
        self._source = source
        self._config = config
        self._schemas = Schemas(description)
        self._schemes = description.scheme_names()
        self._reserved = Reserved(config, self._schemes)
        self._routes = Routes((each.verb, each.route) for each in operations)
        namer = Namer(operations)
        self._namings = {operation.origin: namer.name(operation) for operation in operations}

    def define(self, operation: Operation) -> Definition:
        naming = self._namings[operation.origin]
        inputs = Inputs(operation, self._schemas, self._reserved)
        schema, slots = inputs.schema(), inputs.slots
        binding: Binding = {
            "verb": operation.verb,
            "path": _template(operation, slots),
            "query": _fixed_query(operation),
            "slots": slots,
            "body": inputs.body,
            "server": "" if self._config.base_url else operation.server,
            "schemes": self._schemes,
            "rivals": self._routes.rivals(operation.verb, operation.route),
            "read_with": self._reader(operation),
        }
        definition = define(
            name=f"{self._source}.{naming.resource}.{naming.action}",
            origin=operation.origin,
            method=naming.method,
            description=operation.text,
            schema=schema,
            binding=dict(binding),
            resource=naming.resource,
            caution=naming.caution,
        )
        # What other operations add is no change to this one, and must take effect without waiting for review.
        own = {key: value for key, value in binding.items() if key not in ("rivals", "read_with", "schemes")}
        said = [operation.origin, naming.method, naming.resource, naming.caution, operation.text, schema, own]
        return replace(definition, digest=jsontext.digest(said))

    def _reader(self, operation: Operation) -> str | None:
        """The GET on the same path, unless that lists the collection which a POST adds to."""
        origin = f"GET {operation.path}"
        reader = self._namings.get(origin)
        if reader is None or not reader.method.is_read or operation.verb in ("GET", "HEAD"):
            return None
        return None if operation.verb == "POST" and reader.method is not Method.GET else origin


def _template(operation: Operation, slots: dict[str, Slot]) -> str:
    arguments = {slot["name"].strip(): name for name, slot in slots.items() if slot["place"] == "path"}
    pieces = PARAMETER.split(operation.route)
    template = "".join(
        f"{{{arguments[piece.strip()]}}}" if at % 2 else escape(piece) for at, piece in enumerate(pieces)
    )
    if {".", ".."} & set(template.lower().replace("%2e", ".").split("/")):
        raise ToolboothError("Its path would lead out of the base URL.")
    return template


def _fixed_query(operation: Operation) -> str:
    query = operation.path.partition("#")[0].partition("?")[2]
    return escape("&".join(part for part in query.split("&") if "{" not in part and "}" not in part))
