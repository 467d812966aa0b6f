"""One tool's own settings."""

from typing import Any

from flask import url_for
from flask.typing import ResponseReturnValue
from wtforms import SelectChoice, SelectField, StringField, TextAreaField

from ...errors import ToolboothError
from ...front import current_gateway
from ...policy.snapshot import Snapshot
from ...policy.tool import Tool
from ...tools.methods import Method
from ..changes.entry_form import Entry, EntryForm
from ..forms import form_page
from .lookup import blueprint, tool_named
from .parameters import parameters_of

_FLAGS = ("enabled", "superuser_only")
_TEXTS = ("method", "description", "categories", "permission", "scope", "summary", "read_with")
_PARAMETER = "text-"


class ToolForm(EntryForm):
    enabled = SelectField("State", default="")
    method = SelectField(
        "Method", default="", description="For a POST that only reads, say. It enables nothing."
    )
    description = TextAreaField(
        "Appended description", description="Models read it after the source's own text."
    )
    categories = StringField("Categories", description="Separated by commas. A tool with none is in all.")
    permission = StringField("Permission", description="What a user needs when an agent acts for them.")
    scope = StringField("Scope", description="Only keys with this scope may call it.")
    superuser_only = SelectField("Superusers only", default="")
    summary = TextAreaField("Summary sentence")
    read_with = StringField(
        "Read the record with", description="A read of the same source, which gives the old values."
    )

    def __init__(self, snapshot: Snapshot, tool: Tool) -> None:
        super().__init__(snapshot, f"tools.{tool.name}")
        found = tool.definition
        self.enabled.choices = _flag_choices(not found.caution, "Enabled", "Disabled")
        self.superuser_only.choices = _flag_choices(found.superuser_only, "Yes", "No")
        self.method.choices = [SelectChoice("", f"As discovered: {found.method}"), *map(SelectChoice, Method)]

    def shown(self, entry: Entry) -> dict[str, Any]:
        return (
            {name: entry.get(name, "") for name in _TEXTS}
            | {name: str(entry.get(name, "")).lower() for name in _FLAGS}
            | {_PARAMETER + name: text for name, text in entry.get("params", {}).items()}
            | {"categories": ", ".join(entry.get("categories", ()))}
        )

    def changes(self) -> Entry:
        texts = {
            field.name.removeprefix(_PARAMETER): text
            for field in self
            if field.name.startswith(_PARAMETER) and (text := self.text(field.name))
        }
        return (
            {name: self.text(name) for name in _TEXTS}
            | {name: {"true": True, "false": False}.get(self[name].data) for name in _FLAGS}
            | {"params": texts or None}
        )


def _flag_choices(discovered: bool, yes: str, no: str) -> list[SelectChoice]:
    default = SelectChoice("", f"As discovered: {(yes if discovered else no).lower()}")
    return [default, SelectChoice("true", yes), SelectChoice("false", no)]


@blueprint.route("/<name>/settings", methods=["GET", "POST"])
def edit(name: str) -> ResponseReturnValue:
    snapshot = current_gateway().snapshot()
    tool = tool_named(snapshot, name)
    if tool.built_in:
        raise ToolboothError("System tools are locked on. To take one from a role, deny it there by name.")
    parameters = parameters_of(tool)
    texts = {_PARAMETER + each.name: TextAreaField(each.name) for each in parameters}
    form: ToolForm = type("ToolForm", (ToolForm,), texts)(snapshot, tool)
    if response := form.respond(url_for(".show", name=tool.name)):
        return response
    return form_page(
        "tools/settings.html",
        form,
        snapshot=snapshot,
        tool=tool,
        texts=[(each, form[_PARAMETER + each.name]) for each in parameters],
        readers=[
            each.name
            for each in snapshot.tools
            if (each.source, each.resource) == (tool.source, tool.resource) and each.method.is_read
        ],
    )
