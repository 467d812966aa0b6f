"""An MCP server as a child process.

The SDK's own stdio transport leaves a server's children running when the server exits politely,
reads lines of any length, and logs those that it cannot parse, secrets and all.
"""

import os
import re
import shutil
import sys
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, ObjectReceiveStream, ObjectSendStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp.client.stdio import get_default_environment
from mcp.os.posix.utilities import terminate_posix_process_tree
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from ...errors import ToolboothError
from ...policy.sources import McpConfig
from ...settings import Settings
from ...tools.sensitive import is_secret_name
from ..scrubbing import all_spellings, may_be_secret, scrubbed
from .link import too_large

_GRACE = 1.0  # Seconds to leave after its input closes, and again after SIGTERM.
# Of standard error. More is kept than shown, so that no secret is cut before it is masked.
_KEPT, _SHOWN = 64 * 1024, 500
_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead, OSError)


class Child:
    has_session = False

    def __init__(self, config: McpConfig, settings: Settings, secrets: Collection[str]) -> None:
        self._config, self._settings, self._secrets = config, settings, secrets
        self._stderr = b""
        self._status: int | None = None
        self.ended = False
        self.failure: ToolboothError | None = None

    @asynccontextmanager
    async def open(self) -> AsyncIterator[tuple[Any, Any]]:
        process = await self._start()
        assert process.stdin and process.stdout and process.stderr
        deliver, incoming = anyio.create_memory_object_stream[SessionMessage]()
        outgoing, collect = anyio.create_memory_object_stream[SessionMessage]()
        with deliver, incoming, outgoing, collect:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._read, process.stdout, deliver)
                tasks.start_soon(self._write, process.stdin, collect)
                tasks.start_soon(self._keep_stderr, process.stderr)
                tasks.start_soon(self._watch, process)
                try:
                    yield incoming, outgoing
                finally:
                    with anyio.CancelScope(shield=True):
                        await _stop(process)
                    tasks.cancel_scope.cancel()

    def last_words(self) -> str:
        text = scrubbed(self._stderr.decode(errors="replace"), self._secrets)
        said = " ".join(text.split())[-_SHOWN:]
        ending = "" if self._status is None else f"It exited with status {self._status}."
        return f"{ending} It said: {said}".strip() if said else ending

    async def _start(self) -> Process:
        program, *arguments = self._config.command
        environment = get_default_environment() | self._config.env
        if os.sep not in program:
            # Beside Python is where pip puts it, in an environment that may not be active.
            places = os.pathsep.join([environment.get("PATH", os.defpath), str(Path(sys.executable).parent)])
            if not (found := shutil.which(program, path=places)):
                message = f"The command {program!r} is not on PATH, nor beside Python."
                raise ToolboothError(message, "upstream_error")
            program = str(Path(found).absolute())
        try:
            return await anyio.open_process(
                [program, *arguments], env=environment, cwd=self._config.cwd, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise ToolboothError(f"The MCP server could not be started: {error}", "upstream_error") from None

    async def _read(self, stdout: ByteReceiveStream, deliver: ObjectSendStream[SessionMessage]) -> None:
        lines, limit = BufferedByteReceiveStream(stdout), self._settings.max_answer_size
        try:
            while len(line := await lines.receive_until(b"\n", limit + 1)) <= limit:
                with suppress(ValueError):  # Servers print banners and logs among their messages.
                    sent = jsonrpc_message_adapter.validate_json(line.decode(errors="replace"), by_name=False)
                    await deliver.send(SessionMessage(sent))
            raise anyio.DelimiterNotFound(limit)
        except anyio.DelimiterNotFound:
            self.failure = too_large(self._settings)
        except _CLOSED:
            pass
        self.ended = True
        await deliver.aclose()

    async def _write(self, stdin: ByteSendStream, collect: ObjectReceiveStream[SessionMessage]) -> None:
        with suppress(*_CLOSED):
            async for each in collect:
                line = each.message.model_dump_json(by_alias=True, exclude_unset=True)
                await stdin.send(f"{line}\n".encode())
        await collect.aclose()

    async def _keep_stderr(self, stderr: ByteReceiveStream) -> None:
        with suppress(*_CLOSED):
            async for chunk in stderr:
                self._stderr = (self._stderr + chunk)[-_KEPT:]

    async def _watch(self, process: Process) -> None:
        self._status = await process.wait()
        self.ended = True
        await terminate_posix_process_tree(process, _GRACE)  # Its children would hold the pipes open.


def secrets_of(config: McpConfig) -> frozenset[str]:
    """The credentials that a command is given: in its environment, after an option, or inside a URL."""
    values = [
        value
        for name, value in config.env.items()
        if is_secret_name(name) or (may_be_secret(name, value) and not os.path.exists(value))  # noqa: PTH110
    ]
    options = [*pairwise(config.command), *(word.partition("=")[::2] for word in config.command)]
    values += [
        value for name, value in options if name.startswith("-") and is_secret_name(name) and value[:1] != "-"
    ]
    values += re.findall(r"://[^/:@\s]*:([^/@\s]+)@", " ".join([*config.command, *config.env.values()]))
    return all_spellings(values)


async def _stop(process: Process) -> None:
    assert process.stdin
    with anyio.move_on_after(_GRACE), suppress(*_CLOSED):
        await process.stdin.aclose()
        await process.wait()
    await terminate_posix_process_tree(process, _GRACE)
    with anyio.move_on_after(_GRACE):
        await process.aclose()
