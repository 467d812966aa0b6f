"""A loopback HTTP server that records what it is sent and answers as a test tells it to."""

import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest


@dataclass
class Received:
    method: str
    target: str  # The path and query exactly as sent.
    headers: Message
    body: bytes
    handler: BaseHTTPRequestHandler

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return parse_qs(self.target.partition("?")[2], keep_blank_values=True)

    @property
    def json(self):
        return json.loads(self.body)


DROP = object()  # As an answer: close the connection without a word.


class Upstream(ThreadingHTTPServer):
    """`answers` maps "GET /path" to a JSON value, (status, body[, headers]) or a function giving one."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received = []
        self.answers = {}
        self.otherwise = {"ok": True}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def writes(self):
        return [request for request in self.received if request.method not in ("GET", "HEAD")]

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Received(self.command, self.path, self.headers, sent, self)
        self.server.received.append(request)
        answer = self.server.answers.get(f"{request.method} {request.path}", self.server.otherwise)
        answer = answer(request) if callable(answer) else answer
        if answer is DROP:
            self.close_connection = True
            return
        status, body, headers = (*answer, {})[:3] if isinstance(answer, tuple) else (200, answer, {})
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(body)} | headers
        ).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_QUERY = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def upstream():
    server = Upstream()
    yield server
    server.stop()
