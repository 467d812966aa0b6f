"""A function's parameters: as a schema, and as the types that it asks for."""

import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any, get_type_hints

import docstring_parser
from pydantic import TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from ... import jsontext
from ...errors import ToolboothError
from ...toolkit import InvalidParams
from ...tools.definition import Arguments, Schema
from ...tools.tags import schema_of_type


class Signature:
    def __init__(self, function: Callable[..., Any], *, takes_self: bool) -> None:
        parameters = list(inspect.signature(function).parameters.values())[takes_self:]
        if any(each.kind is Parameter.POSITIONAL_ONLY for each in parameters):
            raise ToolboothError("Arguments are passed by name, so no parameter can be positional-only.")
        named = [each for each in parameters if each.kind is not Parameter.VAR_POSITIONAL]
        self.required = {
            each.name for each in named if each.default is each.empty and each.kind is not each.VAR_KEYWORD
        }

        # pydantic validates a function by calling it. This twin only hands the arguments back.
        def twin(**arguments: Any) -> Arguments:
            return arguments

        # Only the parameters' hints are evaluated: the result's may name a type that is never imported.
        twin.__annotations__ = {
            each.name: each.annotation for each in named if each.annotation is not each.empty
        }
        namespace = getattr(inspect.unwrap(function), "__globals__", {})
        twin.__annotations__ = get_type_hints(twin, namespace, include_extras=True)
        vars(twin)["__signature__"] = inspect.Signature([_by_keyword(each) for each in named])
        self._annotated = set(twin.__annotations__)
        self._adapter: TypeAdapter[Arguments] = TypeAdapter(twin)  # type: ignore[arg-type]

    def schema(self, *docstrings: str | None) -> Schema:
        """With the texts of the parameters, and the documented types of those that have no annotation."""
        schema = self._adapter.json_schema(schema_generator=_Untitled)
        for docstring in docstrings:
            for documented in docstring_parser.parse(docstring or "").params:
                if (field := schema["properties"].get(documented.arg_name)) is None:
                    continue
                if documented.description:
                    field.setdefault("description", " ".join(documented.description.split()))
                if documented.type_name and documented.arg_name not in self._annotated:
                    field.update(schema_of_type(documented.type_name))
        return schema

    def convert(self, arguments: Arguments) -> Arguments:
        try:
            return self._adapter.validate_json(jsontext.dumps(arguments))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:10])
            raise InvalidParams("; ".join(faults)) from None


def summary_of(docstring: str | None) -> str:
    """A docstring without its sections on parameters and results."""
    return (docstring_parser.parse(docstring or "").description or "").strip()


def _by_keyword(each: Parameter) -> Parameter:
    return each if each.kind is each.VAR_KEYWORD else each.replace(kind=each.KEYWORD_ONLY)


class _Untitled(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
