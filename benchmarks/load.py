"""The load generator: keep-alive connections, each sending its next request once the last is answered."""

import re
import selectors
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass

from click import ClickException

STATELESS = "2026-07-28"
_PATIENCE = 60
_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)

# Requests, each with the test of its answer's body.
Traffic = Iterator[tuple[bytes, Callable[[memoryview], bool]]]


@dataclass
class Tally:
    answers: int = 0
    seconds: float = 0
    waited: float = 0  # By all requests together.


def content_length(head: bytes | bytearray) -> int | None:
    return int(found[1]) if (found := _LENGTH.search(head)) else None


def drive(port: int, traffic: Traffic, connections: int, seconds: float, ramp: float = 0) -> Tally:
    """Callers start evenly over `ramp` seconds. Every request is waited for, so a slow server loses none."""
    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        waiting = [stack.enter_context(closing(_Caller(port))) for _ in range(connections)]
        tally, started = Tally(), time.perf_counter()
        while waiting or selector.get_map():
            while waiting and time.perf_counter() - started >= ramp * (1 - len(waiting) / connections):
                caller = waiting.pop()
                selector.register(caller.socket, selectors.EVENT_READ, caller)
                caller.send(traffic)
            ready = selector.select(0.001 if waiting else _PATIENCE)
            if not ready and not waiting:
                raise ClickException(f"No answer came within {_PATIENCE} s.")
            for caller in (key.data for key, _ in ready if key.data.receive()):
                now = time.perf_counter()
                tally.answers += 1
                tally.seconds = now - started
                tally.waited += now - caller.sent_at
                if tally.seconds < seconds:
                    caller.send(traffic)
                else:
                    selector.unregister(caller.socket)
        return tally


class _Caller:
    """It reads into one buffer and copies nothing, or large catalogs would measure the generator."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), _PATIENCE)
        self.socket.settimeout(None)
        self._buffer = bytearray(16384)

    def close(self) -> None:
        self.socket.close()

    def send(self, traffic: Traffic) -> None:
        request, self._is_right = next(traffic)
        self._filled = self._start = self._end = 0
        self.sent_at = time.perf_counter()
        self.socket.sendall(request)

    def receive(self) -> bool:
        """Whether the answer is complete."""
        if not (count := self.socket.recv_into(memoryview(self._buffer)[self._filled :])):
            raise ClickException("The server closed a connection.")
        self._filled += count
        if not (self._end or self._read_head()) or self._filled < self._end:
            return False
        body = memoryview(self._buffer)[self._start : self._end]
        try:
            if self._buffer.startswith(b"HTTP/1.1 200") and self._is_right(body):
                return True
        except (LookupError, TypeError, ValueError):
            pass
        raise ClickException(f"Wrong answer: {bytes(self._buffer[:12])!r} {bytes(body[:600])!r}")

    def _read_head(self) -> bool:
        if (end := self._buffer.find(b"\r\n\r\n", 0, self._filled)) < 0:
            return False
        if (length := content_length(self._buffer[:end])) is None:
            raise ClickException(f"An answer has no Content-Length: {bytes(self._buffer[:end])!r}")
        self._start, self._end = end + 4, end + 4 + length
        if self._end > len(self._buffer):
            self._buffer = self._buffer.ljust(self._end)
        return True
