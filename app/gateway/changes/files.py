"""The policy as a file."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import func, select

from ...documents import line_of, read_document
from ...errors import ToolboothError
from ...identity.users import load_users
from ...policy.document import PolicyFile
from ...policy.entries import SINGLES, entries_of
from ...policy.fields import is_url
from ...policy.placeholders import placeholders
from ...policy.problems import InvalidPolicy, validated
from ...policy.sources import UPLOAD
from ...store.models.policy import Edit
from ...yamltext import as_yaml
from .draft import Draft, Via

if TYPE_CHECKING:
    from ..gateway import Gateway


@contextmanager
def draft_from(
    gateway: Gateway,
    path: Path,
    author: str,
    *,
    prune: bool = False,
    environment: Mapping[str, str] = os.environ,
) -> Iterator[Draft]:
    """Whatever is found wrong with the draft inside the block is reported with its line in the file."""
    limit = gateway.settings.max_description_size
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise ToolboothError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > limit:
        raise ToolboothError(
            f"{path} is over the limit of {gateway.settings.limit('max_description_size')}.", "too_large"
        )
    try:
        draft = _draft(
            read_document(data, str(path), strict=True), path.absolute().parent, author, environment
        )
        stamp = gateway.store.stamp()
        if (draft.base or 0) > stamp.revision or (draft.users_base or 0) > stamp.access:
            # It was exported elsewhere, or after the backup that this came from, so it has seen no edit here.
            draft.base = draft.users_base = None
        if prune:
            with gateway.store.read() as session:
                users = (f"users.{name}" for name, _ in load_users(session))
                draft.entries = (
                    dict.fromkeys([*entries_of(gateway.snapshot().policy), *users]) | draft.entries
                )
        draft.comment = f"Apply {path.name}"
        yield draft
    except InvalidPolicy as error:
        raise InvalidPolicy(error.problems, lambda at: f"{path}, line {line_of(data, at) or 1}: ") from None


def _draft(document: Any, folder: Path, author: str, environment: Mapping[str, str]) -> Draft:
    if document is None:
        raise ToolboothError("The policy file is empty.")
    if isinstance(document, dict):
        document.pop("$schema", None)  # Editors read it.
    given = validated(PolicyFile, document)
    draft = Draft(author=author, via=Via.FILE, base=given.revision, users_base=given.users_revision)
    draft.entries = dict.fromkeys(document.keys() & SINGLES) | entries_of(given)
    draft.entries |= {f"users.{name}": user for name, user in given.users.items()}
    for name, source in given.sources.items():
        entry = draft.entries[f"sources.{name}"] = _anchored(source.plain(), folder)
        values = {variable: environment.get(variable, "").strip() for variable in placeholders(entry)}
        draft.environment[name] = {variable: value for variable, value in values.items() if value}
    return draft


def _anchored(entry: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A command runs in the file's folder, so that paths in it are relative to the file too."""
    if "command" in entry:
        entry.setdefault("cwd", ".")
    for key in entry.keys() & {"spec", "path", "cwd"}:
        if not (is_url(entry[key]) or entry[key].startswith((UPLOAD, "${"))):
            entry[key] = os.path.normpath(folder / os.path.expanduser(entry[key]))  # noqa: PTH111
    return entry


def export_policy(gateway: Gateway) -> str:
    """Entries are in order of name, so that two exports compare well."""
    snapshot = gateway.snapshot()
    with gateway.store.read() as session:
        # Read before the users, so that the file claims to have seen no edit that it lacks.
        edited = session.scalar(select(func.max(Edit.access)).where(Edit.revision > snapshot.revision))
        users = {name: _sharing_texts(user) for name, user in load_users(session)}
    seen = {"revision": snapshot.revision} | ({"users_revision": edited} if edited else {})
    document = seen | snapshot.policy.plain() | ({"users": users} if users else {})
    return as_yaml(
        {
            key: dict(sorted(value.items())) if isinstance(value, dict) else value
            for key, value in document.items()
        }
    )


def _sharing_texts(user: dict[str, Any]) -> dict[str, Any]:
    """Very many users have the same permissions."""
    if "permissions" in user:
        user["permissions"] = list(map(sys.intern, user["permissions"]))
    return user
