"""One reply from the bytes of a connection, within a size."""

import gzip
import io
from dataclasses import dataclass

import httptools

MAX_HEAD_SIZE = 256 * 1024


@dataclass(slots=True)
class Reply:
    status: int
    headers: dict[str, str]  # By lower-case name.
    body: bytes


class TooLarge(Exception):
    pass


class ReplyReader:
    """Collects one reply from the parser, which calls the `on_` methods."""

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
            raise TooLarge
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
                raise TooLarge
        return Reply(self._status, self._headers, body)
