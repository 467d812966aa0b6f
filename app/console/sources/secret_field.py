"""A field for a secret, which no page ever holds in the clear, not even one that it was just typed into."""

from contextlib import suppress
from typing import Any

from markupsafe import Markup
from wtforms import PasswordField

from ...errors import ToolboothError
from ...front import current_gateway
from ...store.vault import Vault


class SecretField(PasswordField):
    """What was typed comes back sealed in a hidden field, so that an error elsewhere does not lose it."""

    stored: str | None = None  # What stands for the stored value in the policy. An empty field keeps that.

    def process(self, formdata: Any, *arguments: Any, **options: Any) -> None:
        self.data = None
        super().process(formdata, *arguments, **options)
        if formdata and not self.data and (sealed := formdata.get(f"{self.name}-kept")):
            with suppress(ToolboothError):
                self.data = _vault().unseal(sealed.encode()).decode()

    def __call__(self, **attributes: Any) -> Markup:
        hint = (
            "Kept as you typed it" if self.data else f"Unchanged: {self.stored}" if self.stored else "Value"
        )
        shown = super().__call__(placeholder=hint, autocomplete="new-password", **attributes)
        if not self.data:
            return shown
        sealed = _vault().seal(self.data.encode()).decode()
        return shown + Markup('<input type="hidden" name="{}-kept" value="{}">').format(self.name, sealed)


def _vault() -> Vault:
    """With a key of its own, or a stored secret could be pasted in and sent to another upstream."""
    return Vault(current_gateway().store.vault.derive("typed secrets").hex())
