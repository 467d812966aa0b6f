"""Kept-alive connections, and one exchange on one of them within a deadline and a size.

urllib3 connects and verifies TLS, and http.client frames the body. Their code for writing and parsing
headers is left out, because it took most of a call's time.
"""

import gzip
import http.client
import io
import socket
import ssl
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

import urllib3.connection
import urllib3.exceptions

from ...errors import ToolboothError, UncertainError
from ...settings import Settings
from .addresses import resolve

# A server may close an idle connection just as we send. A read is then sent again, but a write cannot be,
# so it takes only a connection that no server has had time to give up on.
IDLE_SECONDS_FOR_READ = 50
IDLE_SECONDS_FOR_WRITE = 0.5
MAX_HEAD_SIZE = 256 * 1024

_FAILURES = (
    OSError,
    EOFError,
    ValueError,
    zlib.error,
    http.client.HTTPException,
    urllib3.exceptions.HTTPError,
)


@dataclass(slots=True)
class Reply:
    status: int
    headers: dict[str, str]  # By lower-case name.
    body: bytes


class Pool:
    """Connections to one origin. It follows no redirect, and never sends a write twice."""

    def __init__(self, url: str, settings: Settings) -> None:
        parts = urlsplit(url)
        self.name = parts.netloc.rpartition("@")[2]
        self._secure = parts.scheme == "https"
        self._address = parts.hostname or "", parts.port or (443 if self._secure else 80)
        self._settings = settings
        self._idle: deque[_Connection] = deque()

    def exchange(
        self,
        method: str,
        target: str,
        headers: dict[str, str],
        body: bytes | None,
        *,
        deadline: float,
        is_read: bool,
        limit: str = "max_answer_size",
    ) -> Reply:
        """`target` and `headers` are sent as they are. `limit` names the setting that caps the answer."""
        connection = self._reuse(IDLE_SECONDS_FOR_READ if is_read else IDLE_SECONDS_FOR_WRITE)
        may_be_stale = connection is not None
        connection = connection or self._connect(deadline)
        lines = "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
        if body is not None or method in ("POST", "PUT", "PATCH"):
            lines += f"Content-Length: {len(body or b'')}\r\n"
        message = f"{method} {target} HTTP/1.1\r\n{lines}\r\n".encode() + (body or b"")
        try:
            reply = connection.exchange(message, method, deadline, getattr(self._settings, limit))
        except _TooLarge:
            text = f"The answer from {self.name} is larger than {self._settings.limit(limit)}."
            raise UncertainError(text, "upstream_error") from None
        except TimeoutError:
            raise UncertainError(f"{self.name} did not answer in time.", "upstream_timeout") from None
        except _FAILURES as error:
            if is_read and may_be_stale and not connection.heard:
                self.close()
                return self.exchange(
                    method, target, headers, body, deadline=deadline, is_read=True, limit=limit
                )
            what = "sent a broken or incomplete answer" if connection.heard else "hung up without answering"
            raise UncertainError(
                f"{self.name} {what}.", "upstream_error", private=type(error).__name__
            ) from None
        if not connection.link.is_closed:
            self._idle.append(connection)
        return reply

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _reuse(self, idle_seconds: float) -> "_Connection | None":
        with suppress(IndexError):
            while True:
                connection = self._idle.pop()
                if monotonic() - connection.used_at < idle_seconds and connection.link.is_connected:
                    return connection
                connection.close()
        return None

    def _connect(self, deadline: float) -> "_Connection":
        try:
            *others, last = resolve(*self._address)
            for address in others:
                with suppress(urllib3.exceptions.ConnectTimeoutError):  # Which covers a refusal too.
                    return self._open(address, _left(deadline) / 2)
            return self._open(last, _left(deadline))
        except _FAILURES as error:
            cause = error.__cause__ or error
            if isinstance(cause, TimeoutError):
                raise ToolboothError(
                    f"{self.name} could not be reached in time.", "upstream_timeout"
                ) from None
            why = getattr(cause, "verify_message", None) or getattr(cause, "strerror", None) or cause
            raise ToolboothError(f"{self.name} could not be reached: {why}", "upstream_error") from None

    def _open(self, address: str, seconds: float) -> "_Connection":
        host, port = self._address
        link = (
            urllib3.connection.HTTPSConnection(
                address, port, timeout=seconds, server_hostname=host, ssl_context=_tls()
            )
            if self._secure
            else urllib3.connection.HTTPConnection(address, port, timeout=seconds)
        )
        try:
            link.connect()
        except BaseException:
            link.close()
            raise
        return _Connection(link)


@cache
def _tls() -> ssl.SSLContext:
    """Loading the system's certificates is slow, so every connection shares them."""
    context = urllib3.util.create_urllib3_context()
    context.load_default_certs()
    return context


def _left(deadline: float) -> float:
    if (seconds := deadline - monotonic()) <= 0:
        raise TimeoutError
    return seconds


class _TooLarge(Exception):
    pass


class _Connection:
    def __init__(self, link: urllib3.connection.HTTPConnection) -> None:
        self.link = link
        self.socket: socket.socket = link.sock
        self.deadline = self.used_at = 0.0
        self.heard = False

    def exchange(self, message: bytes, method: str, deadline: float, size: int) -> Reply:
        self.deadline, self.heard = deadline, False
        response = _Response(_Reader(self, size), method)
        try:
            self.socket.settimeout(_left(deadline))
            self.socket.sendall(message)
            reply = response.reply(size)
        except BaseException:
            self.close()
            raise
        if response.will_close:
            self.close()
        self.used_at = monotonic()
        return reply

    def close(self) -> None:
        self.link.close()


class _Reader(io.RawIOBase):
    """The socket as one answer sees it: every wait ends at the deadline, however slowly the bytes come."""

    def __init__(self, connection: _Connection, size: int) -> None:
        self.connection = connection
        self.room = 2 * size + MAX_HEAD_SIZE  # For the framing too, which could otherwise go on for ever.

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        connection = self.connection
        connection.socket.settimeout(_left(connection.deadline))
        if count := connection.socket.recv_into(buffer):
            connection.heard = True
        self.room -= count
        if self.room < 0:
            raise _TooLarge
        return count


class _Response(http.client.HTTPResponse):
    def __init__(self, reader: _Reader, method: str) -> None:
        super().__init__(reader, method=method)  # type: ignore[arg-type]
        self.method = method

    def reply(self, size: int) -> Reply:
        status, headers = self._head()
        while status < 200 and status != 101:
            status, headers = self._head()
        self.will_close |= status == 101 or "close" in headers.get("connection", "").lower()
        if self.method == "HEAD" or status in (101, 204, 304):
            return Reply(status, headers, b"")
        self.chunked, self.chunk_left = "chunked" in headers.get("transfer-encoding", "").lower(), None
        self.length = (
            None if self.chunked or "content-length" not in headers else int(headers["content-length"])
        )
        if self.length is None:
            self.will_close |= not self.chunked
            body = self._at_most(self, size)
        elif self.length < 0:
            raise http.client.HTTPException
        elif self.length > size:
            raise _TooLarge
        else:
            body = self.read()
        if body and "gzip" in headers.get("content-encoding", "").lower():
            body = self._at_most(gzip.GzipFile(fileobj=io.BytesIO(body)), size)
        return Reply(status, headers, body)

    def _head(self) -> tuple[int, dict[str, str]]:
        room = MAX_HEAD_SIZE
        version, status, *_ = self.fp.readline(room).split(None, 2)
        if not version.startswith(b"HTTP/1."):
            raise http.client.BadStatusLine("")
        self.will_close = version == b"HTTP/1.0"
        headers = {}
        while (line := self.fp.readline(room)) not in (b"\r\n", b"\n"):
            if not line:
                raise http.client.IncompleteRead(b"")
            room -= len(line)
            name, _colon, value = line.decode("latin-1").partition(":")
            headers[name.lower()] = value.strip()
        return int(status), headers

    @staticmethod
    def _at_most(stream: io.BufferedIOBase, size: int) -> bytes:
        body = io.BytesIO()
        while piece := stream.read(64 * 1024):
            if body.tell() + body.write(piece) > size:
                raise _TooLarge
        return body.getvalue()
