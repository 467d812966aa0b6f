"""The settings that govern a source's tools."""

from typing import Any

from flask import request, url_for
from flask.typing import ResponseReturnValue
from wtforms import (
    Field,
    RadioField,
    SelectChoice,
    SelectMultipleField,
    StringField,
    TextAreaField,
    ValidationError,
)

from ...front import current_gateway
from ...gateway.live import Live
from ...policy.patterns import first_match, parse_patterns
from ...tools.methods import Method
from ..changes.entry_form import Entry, EntryForm
from ..forms import restriction, status_of
from .lookup import blueprint, is_file_only, source_named, tab

_HEADERS = ("user_header", "account_header", "user_credential_header")
_MOST_SUGGESTED = 100


class SettingsForm(EntryForm):
    methods = SelectMultipleField(
        "Methods",
        choices=[SelectChoice(each) for each in Method],
        description="An unticked method is closed to every role. Ticking one enables nothing.",
    )
    page_limit = StringField("Page limit", description="The most results that one read may ask for.")
    timeout = StringField("Timeout", description="In seconds.")
    personal_fields = TextAreaField(
        "Personal fields",
        description="One a line, such as birth_date, options_* or owner.email. They are removed from results "
        "at any depth, and masked in the log.",
    )
    likely = SelectMultipleField("These look personal", validate_choice=False)
    categories = TextAreaField(
        "Categories by resource",
        description="One a line, as in “invoices: billing, reporting”. A resource left out is in all.",
    )
    rights = RadioField(
        "A user's rights are checked",
        default="inferred",
        choices=[
            SelectChoice("inferred", "Here, by a permission made from each tool's name"),
            SelectChoice("downstream", "By the upstream, which must learn the user"),
        ],
    )
    user_header = StringField("User header", description="Tells the upstream whom the agent acts for.")
    account_header = StringField("Account header", description="Tells it which account the call concerns.")
    user_credential_header = StringField(
        "User credential header",
        description="Carries each user's own credential, in place of the shared ones.",
    )

    def __init__(self, live: Live, name: str) -> None:
        source = source_named(live.snapshot, name)
        super().__init__(live.snapshot, f"sources.{name}")
        self.found = live.snapshot.discoveries[name]
        self.sets_headers = bool(source.upstream) and not is_file_only(live, name)

    def suggest(self) -> None:
        """Offers, ticked, the likely fields that no pattern in the form covers."""
        patterns = parse_patterns(self.personal_fields.data or "", with_spaces=True)
        uncovered = [name for name in self.found.personal if not first_match(patterns, name)]
        self.likely.data = uncovered[:_MOST_SUGGESTED]
        self.likely.choices = [SelectChoice(name) for name in self.likely.data]

    def shown(self, entry: Entry) -> dict[str, Any]:
        categories = entry.get("categories", {}).items()
        return {name: entry.get(name) for name in ("page_limit", *_HEADERS)} | {
            "timeout": str(entry.get("timeout", "")).removesuffix(".0"),
            "methods": entry.get("methods", list(Method)),
            "rights": entry.get("rights", "inferred"),
            "personal_fields": "\n".join(entry.get("personal_fields", ())),
            "categories": "\n".join(f"{resource}: {', '.join(names)}" for resource, names in categories),
        }

    def changes(self) -> Entry:
        suggested = (self.likely.data or []) if "suggested" in request.form else []
        personal = [self.personal_fields.data or "", *suggested]
        texts = ["page_limit", "timeout", *(_HEADERS if self.sets_headers else ())]
        return {name: self.text(name) for name in texts} | {
            "methods": restriction(self.methods.data or []),
            "rights": self.rights.data,
            "personal_fields": parse_patterns(personal, with_spaces=True),
            "categories": self._categories(),
        }

    def validate_categories(self, field: Field) -> None:
        self._categories()

    def _categories(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for number, line in enumerate((self.categories.data or "").splitlines(), 1):
            resource, colon, names = map(str.strip, line.partition(":"))
            if resource and colon:
                found.setdefault(resource, []).extend(name.strip(" []\"'") for name in names.split(","))
            elif line.strip():
                raise ValidationError(f"Line {number} must be like “invoices: billing, reporting”.")
        return found

    def validate_rights(self, field: Field) -> None:
        told = self.text("user_header") or self.text("user_credential_header")
        if field.data == "downstream" and self.sets_headers and not told:
            raise ValidationError(
                "The upstream must learn the user. Name a user header or a user credential header."
            )


@blueprint.route("/<name>/settings", methods=["GET", "POST"])
def edit(name: str) -> ResponseReturnValue:
    live = current_gateway().live()
    form = SettingsForm(live, name)
    if response := form.respond(url_for(".show", name=name)):
        return response
    form.suggest()
    return tab("sources/settings.html", live, name, form=form), status_of(form)
