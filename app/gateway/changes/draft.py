"""What someone wants changed. A console form, an API request and a policy file each make one."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ...policy.entries import entry_of, plain
from ...policy.snapshot import Snapshot
from ...store.secrets import Secrets


class Via(StrEnum):
    FILE = "file"  # The only way to name code or files on this machine, or to read the environment.
    CONSOLE = "console"
    API = "api"
    COMMAND = "command"
    SCHEDULE = "schedule"


@dataclass(kw_only=True)
class Draft:
    author: str
    via: Via
    base: int | None = None  # The revision that its author was looking at.
    users_base: int | None = None  # Likewise for users, whose edits make no revision: `State.access`.
    comment: str = ""
    # By entry, such as `roles.support`, `users.u-104` or `methods`: its new value, or None to remove it.
    entries: dict[str, Any] = field(default_factory=dict)
    refresh: list[str] = field(default_factory=list)  # Sources to read again.
    # By source: which changes to accept. None is all.
    accept: dict[str, list[str] | None] = field(default_factory=dict)
    # By source or by user's entry: a digest of the description or the user that its author was shown.
    seen: dict[str, str] = field(default_factory=dict)
    restores: int | None = None  # The revision that it rolls back to.
    environment: Secrets = field(default_factory=dict, repr=False)  # What a file's placeholders stand for.
    force: bool = False  # Whether a file may undo edits that it has not seen.

    def update(self, snapshot: Snapshot, entry: str, /, **fields: Any) -> None:
        """Change some fields of an entry, which need not exist yet. None takes a field out."""
        current = self.entries.get(entry) or plain(entry_of(snapshot.policy, entry)) or {}
        self.entries[entry] = {key: value for key, value in (current | fields).items() if value is not None}
