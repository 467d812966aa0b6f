"""Kept-alive connections, and one exchange on one of them within a deadline and a size.

urllib3 connects and verifies TLS, and httptools parses the answer. The rest of urllib3 has no deadline over
a whole exchange, and would add half to the cost of a call.
"""

import socket
import ssl
import zlib
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache
from ipaddress import ip_address
from time import monotonic
from urllib.parse import urlsplit

import httptools
import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from ...errors import ToolboothError, UncertainError
from ...settings import Settings
from .addresses import resolve
from .messages import base_headers, target_of
from .replies import Reply, ReplyReader, TooLarge

# A server may close an idle connection just as we send. A read is then sent again, but a write cannot be,
# so it takes only a connection that no server has had time to give up on.
IDLE_SECONDS_FOR_READ = 50
IDLE_SECONDS_FOR_WRITE = 0.5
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
        except TooLarge:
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
            text = f"{self.name} {what}."
            raise UncertainError(text, "upstream_error", private=type(error).__name__) from None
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
                text = f"{self.name} could not be reached in time."
                raise ToolboothError(text, "upstream_timeout") from None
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
            HTTPSConnection(address, port, timeout=seconds, server_hostname=host, ssl_context=_tls())
            if self._secure
            else HTTPConnection(address, port, timeout=seconds)
        )
        try:
            link.connect()
        except BaseException:
            link.close()
            raise
        return _Connection(link)


def post_once(url: str, headers: dict[str, str], body: bytes, settings: Settings, deadline: float) -> Reply:
    """On a connection of its own, to a server that is no upstream."""
    parts, headers = urlsplit(url), base_headers(url) | headers
    with closing(Pool(url, settings)) as pool:
        target = target_of(parts.path, parts.query)
        return pool.exchange("POST", target, headers, body, deadline=deadline, is_read=False)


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


class _Connection:
    def __init__(self, link: HTTPConnection) -> None:
        self.link = link
        self.socket: socket.socket = link.sock
        self.used_at = 0.0
        self.heard = False

    def exchange(self, message: bytes, method: str, deadline: float, size: int) -> Reply:
        reader, self.heard = ReplyReader(method, size), False
        try:
            self._wait_until(deadline)
            self.socket.sendall(message)
            while not reader.complete:  # Every wait ends at the deadline, however slowly the bytes come.
                self._wait_until(deadline)
                data = self.socket.recv(_PIECE)
                self.heard |= bool(data)
                reader.feed(data)
            reply = reader.reply()
        except BaseException:
            self.close()
            raise
        finally:
            del reader.parser  # The two refer to each other.
        if not reader.reusable:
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
