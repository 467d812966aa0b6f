"""Adding a source, and changing where it is and how to sign in to it."""

from collections.abc import Mapping
from typing import Any

from flask import request, url_for
from flask.typing import ResponseReturnValue
from pydantic import RootModel
from wtforms import BooleanField, Field, FileField, HiddenField, StringField, ValidationError

from ...errors import ToolboothError
from ...front import current_gateway
from ...policy.entries import split
from ...policy.fields import SourceName, is_url
from ...policy.problems import InvalidPolicy, validated
from ...policy.snapshot import Snapshot
from ...policy.sources import UPLOAD
from ...store.discoveries import save_upload
from ..changes.entry_form import Entry
from ..forms import form_page, status_of
from .credentials import CredentialsForm
from .lookup import blueprint, is_file_only, source_named, tab

LOCATIONS = {"openapi": "spec", "mcp": "url", "manifest": "path"}  # The key that says where the tools are.
_LOCATED = {"openapi": "description", "mcp": "server", "manifest": "manifest"}


class ConnectionForm(CredentialsForm):
    location = StringField("URL")
    file = FileField("Or upload it")
    upload = HiddenField()  # A browser forgets the chosen file, so it is stored as soon as it is sent.
    base_url = StringField("Base URL")
    trust_hints = BooleanField(
        "Believe the server when it says that a tool only reads",
        description="Otherwise every tool counts as a write. You will see its claims before you save.",
    )

    def __init__(self, snapshot: Snapshot, name: str, kind: str) -> None:
        super().__init__(snapshot, f"sources.{name}")
        self.kind = kind
        self.location.label.text = f"URL of the {_LOCATED[kind]}"
        self.beside = dict.fromkeys(("name", LOCATIONS[kind]), "location") | {"oauth_client": "token_url"}

    def shown(self, entry: Entry) -> dict[str, Any]:
        location = entry.get(LOCATIONS[self.kind], "")
        return super().shown(entry) | {
            "upload" if location.startswith(UPLOAD) else "location": location,
            "base_url": entry.get("base_url"),
            "trust_hints": entry.get("trust_hints"),
        }

    def changes(self) -> Entry:
        is_mcp = self.kind == "mcp"
        own = {"trust_hints": self.trust_hints.data} if is_mcp else {"base_url": self.text("base_url")}
        location = self.text("location") or self.upload.data
        return {"kind": self.kind, LOCATIONS[self.kind]: location, **own, **super().changes()}

    def validate_location(self, field: Field) -> None:
        if self.kind != "mcp" and (file := request.files.get("file")):
            self._keep(file.read())
        url = self.text("location")
        if not url and not (self.upload.data or "").startswith(UPLOAD):
            raise ValidationError(
                "This is required." if self.kind == "mcp" else "Give a URL, or upload a file."
            )
        if url and not is_url(url) and url != self.stored.get(LOCATIONS[self.kind]):
            raise ValidationError(
                "This must be an http:// or https:// URL. Only a policy file can name a path or a command."
            )

    def _keep(self, content: bytes) -> None:
        gateway = current_gateway()
        if len(content) > gateway.settings.max_description_size:
            raise ValidationError(
                f"The file is larger than {gateway.settings.limit('max_description_size')}."
            )
        self.upload.data, self.location.data = save_upload(gateway.store, content), ""

    def validate_base_url(self, field: Field) -> None:
        if self.kind == "manifest" and not self.text("base_url"):
            raise ValidationError("This is required.")
        if self.kind == "openapi" and not self.text("base_url") and any(super().changes().values()):
            raise ValidationError("Credentials need a base URL, the only place that they are ever sent to.")


class NewSourceForm(ConnectionForm):
    name = StringField("Name", description="Its tools are named after it, and it cannot be changed later.")

    def shown(self, entry: Entry) -> dict[str, Any]:
        return super().shown(entry) | {"name": split(self.entry)[1]}

    def resume(self, entries: Mapping[str, Entry], base: int | None) -> None:
        self.entry = next(iter(entries), self.entry)
        super().resume(entries, base)

    def validate_name(self, field: Field) -> None:
        name = split(self.entry)[1]
        if name.lower() in map(str.lower, self.snapshot.policy.sources):
            raise ValidationError(f"There is a source called {name} already.")
        try:
            validated(RootModel[SourceName], name)
        except InvalidPolicy as error:
            raise ValidationError(error.message if name else "This is required.") from None


@blueprint.route("/_add", methods=["GET", "POST"])  # No source's name starts with an underscore.
def add() -> ResponseReturnValue:
    kind, name = request.args.get("kind", "openapi"), request.form.get("name", "").strip()
    if kind not in LOCATIONS:
        raise ToolboothError(f"The console adds sources of kind {', '.join(LOCATIONS)}.", "not_found")
    form = NewSourceForm(current_gateway().snapshot(), name, kind)
    form.stored = {}  # Even if the name is taken.
    return form.respond(url_for(".index")) or form_page("sources/add.html", form)


@blueprint.route("/<name>/connection", methods=["GET", "POST"])
def connect(name: str) -> ResponseReturnValue:
    live = current_gateway().live()
    kind = source_named(live.snapshot, name).kind
    if is_file_only(live, name):
        raise ToolboothError(
            f"Source {name} runs code or reads files here, so only a policy file can say where it is."
        )
    form = ConnectionForm(live.snapshot, name, kind)
    if response := form.respond(url_for(".show", name=name)):
        return response
    return tab("sources/connection.html", live, name, form=form), status_of(form)
