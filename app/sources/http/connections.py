"""Kept-alive connections, and one exchange on one of them within a deadline and a size.

urllib3 connects and verifies TLS, and httptools parses the answer. The rest of urllib3 has no deadline over
a whole exchange, and would add half to the cost of a call.
"""

import gzip
import io
import socket
import ssl
import zlib
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from time import monotonic
from urllib.parse import urlsplit

import httptools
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
_PIECE = 64 * 1024

_FAILURES = (
    OSError,
    EOFError,
    ValueError,
    zlib.error,
    httptools.HttpParserError,
    httptools.HttpParserUpgrade,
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
            *others, last = self._resolve(deadline)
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

    def _resolve(self, deadline: float) -> list[str]:
        with suppress(ValueError):
            ip_address(self._address[0])
            return resolve(*self._address)
        lookups = ThreadPoolExecutor(1)  # The system's resolver takes no timeout.
        try:
            return lookups.submit(resolve, *self._address).result(_left(deadline))
        finally:
            lookups.shutdown(wait=False)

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
        self.used_at = 0.0
        self.heard = False

    def exchange(self, message: bytes, method: str, deadline: float, size: int) -> Reply:
        answer, self.heard = _Answer(method, size), False
        try:
            self._wait_until(deadline)
            self.socket.sendall(message)
            while not answer.complete:  # Every wait ends at the deadline, however slowly the bytes come.
                self._wait_until(deadline)
                data = self.socket.recv(_PIECE)
                self.heard |= bool(data)
                answer.feed(data)
            reply = answer.reply()
        except BaseException:
            self.close()
            raise
        finally:
            del answer.parser  # The two refer to each other.
        if not answer.reusable:
            self.close()
        self.used_at = monotonic()
        return reply

    def _wait_until(self, deadline: float) -> None:
        """Setting a timeout is a system call and a turn of the GIL, so one that is near enough stays."""
        seconds = _left(deadline)
        if abs(seconds - (self.socket.gettimeout() or 0)) > seconds / 100:
            self.socket.settimeout(seconds)

    def close(self) -> None:
        self.link.close()


class _Answer:
    """Collects one answer from the parser, which calls the `on_` methods."""

    def __init__(self, method: str, size: int) -> None:
        self.parser = httptools.HttpResponseParser(self)
        self.parser.set_dangerous_leniencies(lenient_optional_cr_before_lf=True)  # Some send a bare LF.
        self.complete = self.reusable = False
        self._method, self._size = method, size
        self._room = 2 * size + MAX_HEAD_SIZE  # For the framing too, which could otherwise go on for ever.
        self._status = 0
        self._headers: dict[str, str] = {}
        self._body = bytearray()

    def feed(self, data: bytes) -> None:
        """No data means that the server has closed the connection."""
        if not data:
            if not self._status or self._headers.keys() & {"content-length", "transfer-encoding"}:
                raise EOFError
            self.complete = True
            return
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserError:
            if not self.complete:
                raise
            self.reusable = False  # What follows the answer must never be taken for the next call's.
        self._room -= len(data)
        announced = 0 if self.complete else int(self._headers.get("content-length", 0))
        if self._room < 0 or max(announced, len(self._body)) > self._size:
            raise _TooLarge
        if not self._status and self._room < 2 * self._size:
            raise ValueError("The headers do not end.")

    def on_message_begin(self) -> None:
        if self.complete:
            raise ValueError("A second answer to one request.")

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers[name.decode("latin-1").lower()] = value.decode("latin-1").strip()

    def on_headers_complete(self) -> None:
        if (status := self.parser.get_status_code()) < 200:
            self._headers.clear()
            return
        self._status = status
        if self._method == "HEAD":  # The parser would wait for the body that the headers describe.
            self.on_message_complete()

    def on_body(self, piece: bytes) -> None:
        self._body += piece

    def on_message_complete(self) -> None:
        if self._status:
            self.complete, self.reusable = True, self.parser.should_keep_alive()

    def reply(self) -> Reply:
        body, coding = bytes(self._body), self._headers.get("content-encoding", "").lower()
        if body and coding in ("deflate", "br", "zstd", "compress"):
            raise ValueError("Only gzip was asked for.")
        if body and "gzip" in coding:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(self._size + 1)
            if len(body) > self._size:
                raise _TooLarge
        return Reply(self._status, self._headers, body)
