"""The part of a source's form that says how to sign in to the upstream."""

from typing import Any

from wtforms import FieldList, Form, FormField, RadioField, SelectChoice, StringField

from ..changes.entry_form import Entry, EntryForm
from ..forms import stripped
from .secret_field import SecretField

_NAMED = ("headers", "query")
_SPARE_ROWS = 4
# Each way of signing in: its plain fields, and its secret.
_WAYS = {
    "basic_auth": (("username",), "password"),
    "oauth_client": (("token_url", "client_id", "scope", "audience"), "client_secret"),
}


class Pair(Form):
    key = StringField("Name", filters=[stripped])
    secret = SecretField("Value")


class CredentialsForm(EntryForm):
    headers = FieldList(FormField(Pair), "Headers", max_entries=100)
    query = FieldList(FormField(Pair), "Query parameters", max_entries=100)
    way = RadioField(
        "Sign in with",
        default="",
        choices=[
            SelectChoice("", "Nothing more"),
            SelectChoice("basic_auth", "Basic auth"),
            SelectChoice("oauth_client", "OAuth client"),
        ],
    )
    username = StringField("User name")
    password = SecretField("Password")
    token_url = StringField("Token URL")
    client_id = StringField("Client id")
    client_secret = SecretField("Client secret")
    scope = StringField("Scope (optional)")
    audience = StringField("Audience (optional)")

    def __getitem__(self, name: str) -> Any:
        """Lists of rows and secret fields have more than the plain Field that WTForms promises."""
        return super().__getitem__(name)

    def process(self, *arguments: Any, **options: Any) -> None:
        super().process(*arguments, **options)
        stored = getattr(self, "stored", {})  # WTForms processes a form once while making it.
        for way, (_, secret) in _WAYS.items():
            self[secret].stored = stored.get(way, {}).get(secret)
        for group in _NAMED:
            for row in self[group]:
                row.secret.stored = stored.get(group, {}).get(row.key.data)

    def rows(self, group: str) -> list[Any]:
        """Those that are in use, and some empty ones."""
        used = sum(bool(row.key.data or row.secret.data) for row in self[group])
        while len(self[group]) < min(used + _SPARE_ROWS, self[group].max_entries):
            self[group].append_entry()
        return list(self[group])

    def shown(self, entry: Entry) -> dict[str, Any]:
        def typed(group: str, key: str) -> str | None:
            value: str | None = entry[group].get(key)
            return None if value == self.stored.get(group, {}).get(key) else value

        shown: dict[str, Any] = {
            group: [{"key": key, "secret": typed(group, key)} for key in entry.get(group, ())]
            for group in _NAMED
        }
        for way in _WAYS.keys() & entry.keys():
            secret = _WAYS[way][1]
            shown |= entry[way] | {"way": way, secret: typed(way, secret)}
        return shown

    def changes(self) -> Entry:
        changes: Entry = dict.fromkeys(_WAYS)
        for group in _NAMED:
            rows = [row for row in self[group] if row.key.data]
            changes[group] = {
                row.key.data: stripped(row.secret.data) or row.secret.stored for row in rows
            } or None
        if (way := self.way.data) in _WAYS:
            plain, secret = _WAYS[way]
            given = {name: self.text(name) for name in plain}
            given[secret] = self[secret].data or self[secret].stored
            changes[way] = {name: value for name, value in given.items() if value}
        return changes

    def validate(self, extra_validators: Any = None) -> bool:
        super().validate(extra_validators)
        for group in _NAMED:
            self._check_rows(group)
        needed = {"basic_auth": ["username"], "oauth_client": ["token_url", "client_id", "client_secret"]}
        for name in needed.get(self.way.data, ()):
            if not (self.text(name) or getattr(self[name], "stored", None)):
                self[name].errors = ["This is required."]
        return not self.errors

    def _check_rows(self, group: str) -> None:
        seen, faults = set(), []
        for row in self[group]:
            key, secret = row.key.data, row.secret
            if not key:  # Emptying a name takes the row out, with the value that it kept.
                faults += ["A value has no name."] if any(secret.raw_data) else []
            elif (spelling := key.lower() if group == "headers" else key) in seen:
                faults.append(f"{key} is given twice.")
            elif not stripped(secret.data) and secret.stored is None:
                faults.append(f"{key} needs a value.")
            else:
                seen.add(spelling)
        self[group].errors = faults
