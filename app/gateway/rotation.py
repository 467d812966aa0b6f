"""Putting everything that is encrypted under a new secret key, in one transaction."""

from typing import Any

from sqlalchemy import Column, Connection, bindparam, select, tuple_, update

from ..audit.entry import Entry, Kind, Outcome
from ..audit.log import Log
from ..errors import ToolboothError
from ..store.key_file import KeyFile
from ..store.models import Model
from ..store.store import Store, file_errors
from ..store.vault import Vault

SEALED = [column for table in Model.metadata.sorted_tables for column in table.c if column.info.get("sealed")]
_BATCH = 50  # A stored answer may be megabytes long.


def rotate_key(store: Store, log: Log, new_key: str | None, author: str) -> None:
    """With None, a key is generated in the home folder. Afterwards `store` refuses all work."""
    if new_key == store.settings.secret_key:
        raise ToolboothError("The new secret key is the one in use.")
    with file_errors(), store.write() as session:
        vault = KeyFile(store.settings.home).prepare_next() if new_key is None else Vault(new_key)
        entry = Entry(kind=Kind.CHANGE, outcome=Outcome.OK, reason="secret_key_rotated", staff=author)
        log.append(session, entry)
        log.rekey(session, vault)
        for column in SEALED:
            _reseal(session.connection(), column, store.vault, vault)
    if new_key is None:
        Store(store.settings).close()  # Puts the new file in force, as any start after a crash here would.


def _reseal(connection: Connection, column: Column[Any], old: Vault, new: Vault) -> None:
    key = list(column.table.primary_key)
    names = [f"key_{part.name}" for part in key]
    first = select(*key, column).where(column.is_not(None)).order_by(*key).limit(_BATCH)
    change = update(column.table).where(tuple_(*key) == tuple_(*map(bindparam, names)))
    query = first
    while rows := connection.execute(query).all():
        values = [
            dict(zip(names, where, strict=True)) | {column.name: new.seal(old.unseal(sealed))}
            for *where, sealed in rows
        ]
        connection.execute(change, values)
        query = first.where(tuple_(*key) > tuple(rows[-1][:-1]))
