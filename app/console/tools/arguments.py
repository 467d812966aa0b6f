"""A form for a tool's arguments. It only turns text into values: the call path says whether they will do."""

import re
from typing import Any

from wtforms import Field, Form, SelectChoice, SelectField, StringField, TextAreaField
from wtforms.widgets import PasswordInput

from ... import jsontext
from ...errors import ToolboothError
from ...gateway.confirmations.preview import text_of
from ...policy.explain import parse_arguments
from ...tools.definition import Arguments
from ...tools.schemas import shorten
from ...tools.sensitive import is_secret_name
from ...tools.words import words
from ..forms import add_error, errors_on, stripped, unix_lines
from .parameters import Parameter

REST = "more"
_LONG_TEXTS = {"body", "text", "content", "description", "message", "note", "notes", "comment", "html"}
_TYPES: dict[type, tuple[str, ...]] = {
    int: ("integer", "number"),
    float: ("number",),
    bool: ("boolean",),
    list: ("array",),
    dict: ("object",),
    str: ("string",),
    type(None): ("null",),
}
# One part of a refusal such as "Invalid arguments: `id` is required; `ship.zip` must be a string."
_FAULT = re.compile(r"`(?P<name>[^`.\[]+)(?P<inner>[^`]*)` (?P<wanted>.+?)(?=; `|; the arguments |\.$)", re.S)


def field_name(parameter: str) -> str:
    """A parameter may be called `validate` or `csrf_token`."""
    return f"arg-{parameter}"


def fields_for(parameters: list[Parameter]) -> dict[str, Field]:
    note = 'An object, for whatever the fields above cannot say, such as {"note": null} or {"note": ""}.'
    rest = TextAreaField("More arguments, as JSON", description=note)
    return {field_name(each.name): _field(each) for each in parameters} | {REST: rest}


def _choices(parameter: Parameter) -> list[Any]:
    is_flag = parameter.types - {"null"} == {"boolean"}
    return parameter.choices or ([True, False] if is_flag else [])


def _is_text(parameter: Parameter) -> bool:
    return parameter.types - {"null"} == {"string"}


def _field(parameter: Parameter) -> Field:
    name, kinds = parameter.name, parameter.types - {"null"}
    if choices := _choices(parameter):
        spelled = {jsontext.dumps(each).decode(): each for each in choices}
        # Among other types, "1" must not look like 1.
        all_text = all(isinstance(each, str | None) for each in choices)
        options = [SelectChoice(key, text_of(each) if all_text else key) for key, each in spelled.items()]
        return SelectField(name, choices=[SelectChoice("", "Not sent"), *options], default="")
    if kinds & {"object", "array"}:
        return TextAreaField(name, render_kw={"placeholder": _example(parameter), "spellcheck": "false"})
    if kinds and kinds <= {"integer", "number"}:  # A number input would round a long id.
        return StringField(name, render_kw={"inputmode": "decimal"})
    if is_secret_name(name) or parameter.schema.get("format") == "password":
        return StringField(
            name, widget=PasswordInput(hide_value=False), render_kw={"autocomplete": "new-password"}
        )
    return TextAreaField(name) if _LONG_TEXTS.intersection(words(name)[-1:]) else StringField(name)


def _example(parameter: Parameter) -> str:
    inner = shorten(", ".join(f'"{each.name}": …' for each in parameter.fields), 120)
    if "array" in parameter.types:
        return f"[{{{inner}}}]" if inner else '["…", "…"]' if "string" in parameter.kind else "[…]"
    return f"{{{inner or '…'}}}"


def arguments_from(form: Form, parameters: list[Parameter]) -> Arguments:
    """An empty field is not sent. What cannot be read becomes an error on its field."""
    arguments: Arguments = {}
    for parameter in parameters:
        name = field_name(parameter.name)
        text = unix_lines(form[name].data)
        if text if _is_text(parameter) else text.strip():
            with errors_on(form, name):
                arguments[parameter.name] = _value(parameter, text)
    if stripped(form[REST].data):
        with errors_on(form, REST):
            more = parse_arguments(form[REST].data)
            if twice := more.keys() & arguments.keys():
                raise ToolboothError(f"{min(twice)} is given in its own field too.")
            arguments |= more
    return arguments


def _value(parameter: Parameter, text: str) -> Any:
    if _is_text(parameter) and not parameter.choices:
        return text
    try:
        value = jsontext.loads(text.strip())
    except ToolboothError:
        if not parameter.types or "string" in parameter.types:
            return text
        if parameter.types - {"null"} <= {"integer", "number"}:
            raise ToolboothError("This must be a number, written like 1250 or 19.99.") from None
        raise
    is_stray = parameter.types.isdisjoint(_TYPES[type(value)]) and not parameter.choices
    return text if "string" in parameter.types and is_stray else value


def place_faults(form: Form, message: str) -> None:
    """Put each fault of an `invalid_arguments` refusal beside the field that it names."""
    for fault in _FAULT.finditer(message):
        name = field_name(fault["name"])
        field = form[name if name in form else REST]
        subject = fault["name"] + fault["inner"] if fault["inner"] or name not in form else "This"
        add_error(field, f"{subject} {fault['wanted']}.")
