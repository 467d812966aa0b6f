"""Who is asking, as far as the decision cares."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class User:
    name: str
    permissions: tuple[str, ...] = ()
    superuser: bool = False
    credentials: frozenset[str] = frozenset()  # The sources that hold a credential of this user's own.


@dataclass(frozen=True, slots=True)
class Caller:
    role: str
    agent: str | None = None
    user: User | None = None
    superuser: bool = False  # Only by a superuser's own key, never by delegation.
    scopes: frozenset[str] = frozenset()
    accounts: tuple[str, ...] = ()  # Those of the key.
    account: str | None = None  # The one that this request concerns.
    key: str | None = None  # The key's prefix.

    @property
    def user_name(self) -> str | None:
        return self.user.name if self.user else None
