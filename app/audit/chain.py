"""The keyed hash chain: each entry's MAC covers the entry and the MAC before it."""

import time
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, delete, insert, select

from ..store.models.log import LogEntry, LogHead
from ..store.models.state import State
from ..store.store import Store
from ..store.vault import Vault
from .entry import Entry, Kind, Outcome
from .rows import LARGEST_ID, Body, body
from .tables import insert_rows

DAMAGED = "log_damaged"
_PURPOSE = "log chain"
_LARGEST_SKEW = 3600 * 1_000_000
_pack = msgspec.msgpack.Encoder().encode  # Unlike JSON, it tells text from bytes and 1 from 1.0.


class Head(NamedTuple):
    last_id: int = 0
    last_at: int = 0
    last_mac: bytes = b""
    pruned_id: int = 0
    pruned_mac: bytes = b""
    former_keys: bytes = b""


_SELECT_HEAD = f"""
    SELECT highest, (SELECT last_id FROM log_fold), {", ".join(Head._fields)}, mac
    FROM (SELECT max(id) AS highest FROM log_entries) AS entries LEFT JOIN log_head ON log_head.id = 1
"""


class Signer:
    def __init__(self, key: bytes) -> None:
        self._keyed = blake2b(key=key, digest_size=16)

    def mac(self, previous: bytes, fields: Sequence[Any]) -> bytes:
        state = self._keyed.copy()
        state.update(_pack((previous, fields)))
        return state.digest()


class Chain:
    """Methods that write need the turn to write, which keeps the chain serial across workers and machines."""

    def __init__(self, store: Store) -> None:
        self._vault = store.vault
        self._signer = Signer(store.vault.derive(_PURPOSE))
        mark = "?" if store.database.is_sqlite else "%s"
        columns = ", ".join(f"{name} = {mark}" for name in (*Head._fields, "mac"))
        self._update_head = f"UPDATE log_head SET {columns}"

    def head(self, connection: Connection) -> tuple[Head | None, int]:
        """The head, unless it is missing or forged, and the highest id known to have been used."""
        highest, folded, *fields, mac = connection.exec_driver_sql(_SELECT_HEAD).one()
        return Head(*fields) if mac == self._signer.mac(b"head", fields) else None, max(
            highest or 0, folded or 0
        )

    def append(self, connection: Connection, bodies: Sequence[Body], times: Sequence[int] = ()) -> Head:
        """`times` is for filling a log with history."""
        head, highest = self.head(connection)
        if head is None or highest > head.last_id:
            head = self._restart(connection, head, highest)
        head = self._insert(connection, head, bodies, times or [_now(head)] * len(bodies))
        self.save(connection, head)
        return head

    def save(self, connection: Connection, head: Head) -> None:
        connection.exec_driver_sql(self._update_head, (*head, self._signer.mac(b"head", head)))

    def signer(self, head: Head, id: int) -> tuple[Signer, int]:
        """The signer of an entry, and the id of the last entry that it signs."""
        former = ((Signer(key), last_id) for last_id, key in self._former_keys(head) if id <= last_id)
        return next(former, (self._signer, LARGEST_ID))

    def rekey(self, connection: Connection, vault: Vault) -> None:
        """The new head pins the old entries, so whoever has the old key can no longer rewrite them."""
        head = self.append(connection, [])
        keys = [*self._former_keys(head), (head.last_id, self._vault.derive(_PURPOSE))]
        head = head._replace(former_keys=vault.seal(_pack(keys)))
        mac = Signer(vault.derive(_PURPOSE)).mac(b"head", head)
        connection.exec_driver_sql(self._update_head, (*head, mac))

    def _former_keys(self, head: Head) -> list[tuple[int, bytes]]:
        if not head.former_keys:
            return []
        return msgspec.msgpack.decode(self._vault.unseal(head.former_keys), type=list[tuple[int, bytes]])

    def _insert(
        self, connection: Connection, head: Head, bodies: Sequence[Body], times: Sequence[int]
    ) -> Head:
        id, at, mac = head[:3]
        rows = []
        for at, fields in zip(times, bodies, strict=True):
            id += 1
            row = (id, at, *fields)
            mac = self._signer.mac(mac, row)
            rows.append((*row, mac))
        insert_rows(connection, LogEntry, rows)
        return Head(id, at, mac, *head[3:])

    def _restart(self, connection: Connection, head: Head | None, highest: int) -> Head:
        """Start the chain, or carry on after tampering with a break that verifying will always find."""
        # A worker that missed a rotation of the secret key stops here, and damages nothing.
        pepper, revision = connection.execute(select(State.pepper, State.revision)).one()
        self._vault.unseal(pepper)
        had_head = connection.execute(delete(LogHead)).rowcount
        connection.execute(insert(LogHead).values(id=1, mac=b"", **Head()._asdict()))
        if not had_head and not highest and revision <= 1:  # Any earlier revision would have been logged.
            return Head()
        head = (head or Head())._replace(last_id=highest, last_mac=b"break")
        notice = body(Entry(kind=Kind.CHANGE, outcome=Outcome.ERROR, reason=DAMAGED), 0)
        return self._insert(connection, head, [notice], [_now(head)])


def _now(head: Head) -> int:
    """Times follow ids though replicas' clocks differ a little. A clock that was far out is ignored."""
    now = time.time_ns() // 1000
    return head.last_at if 0 < head.last_at - now < _LARGEST_SKEW else now
