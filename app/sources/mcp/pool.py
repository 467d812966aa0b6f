"""A source's connections: opened when needed, replaced when lost. This too runs on the portal's loop."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import anyio
from anyio.abc import TaskGroup, TaskStatus

from ...errors import ToolboothError, UncertainError
from .connection import Connection, ForgottenError, LostError
from .link import Link, Request, shutting_down

_MAX_SESSIONS = 64


class Pool:
    _tasks: TaskGroup
    _closing: anyio.Event

    def __init__(
        self, new_link: Callable[[], Link], timeout: float, patience: float, *, handshake_first: bool
    ) -> None:
        self._new_link, self._timeout, self._patience = new_link, timeout, patience
        self._handshake_first = handshake_first
        self._held: OrderedDict[Hashable, Connection] = OrderedDict()
        self._stateless = False
        self.title = self.version = ""  # As the newest connection found them.

    async def serve(self, *, task_status: TaskStatus[None]) -> None:
        """Returns after `close()`, once every connection has closed."""
        self._closing = anyio.Event()
        async with anyio.create_task_group() as self._tasks:
            task_status.started()
            await self._closing.wait()
            for connection in self._held.values():
                connection.retire()

    def close(self) -> None:
        self._closing.set()

    async def send(self, request: Request) -> dict[str, Any]:
        asked: Connection | None = None
        with anyio.move_on_after(self._timeout):
            connection = await self._connection(request)
            if not request.repeatable and connection.link.has_session:
                # A write gets one attempt, so a forgotten session is found out before it.
                await _ping(connection, request)
                connection = await self._connection(request)
            try:
                return await (asked := connection).ask(request)
            except (LostError, ForgottenError):
                if not request.repeatable:
                    raise
            return await (asked := await self._connection(request)).ask(request)
        if asked and asked.usable and not self._closing.is_set():
            self._tasks.start_soon(self._replace_if_hung, asked, request)
        raise self.timed_out(sent=asked is not None)

    def timed_out(self, *, sent: bool) -> ToolboothError:
        kind = UncertainError if sent else ToolboothError
        return kind(f"The MCP server did not answer within {self._timeout:g} s.", "upstream_timeout")

    async def _connection(self, request: Request) -> Connection:
        if self._closing.is_set():
            raise shutting_down()
        # A server may tie a session to whoever opened it, and keep their data in it, so callers share none.
        key = None if self._stateless else request.caller
        connection = self._held.get(key)
        if not (connection and connection.usable):
            if connection:
                connection.retire()
            connection = self._held[key] = Connection(self._new_link())
            hold = partial(connection.hold, handshake_first=self._handshake_first)
            self._tasks.start_soon(hold, request, self._patience)
        self._held.move_to_end(key)
        if len(self._held) > _MAX_SESSIONS:
            self._held.popitem(last=False)[1].retire()
        await connection.opened()
        self.title, self.version = connection.title, connection.version
        self._stateless = not connection.link.has_session
        if key is None and request.caller is not None and not self._stateless:
            connection.retire()  # The server has begun to keep sessions.
            return await self._connection(request)
        return connection

    async def _replace_if_hung(self, connection: Connection, request: Request) -> None:
        with anyio.move_on_after(self._timeout) as waiting:
            await _ping(connection, request)
        if waiting.cancelled_caught:
            connection.retire()


async def _ping(connection: Connection, request: Request) -> None:
    with suppress(ToolboothError):  # Even an error is a sign of life, and a lost connection retires itself.
        await connection.ask(replace(request, method="ping", params={}, mirrored={}))
