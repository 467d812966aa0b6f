"""One source's way to its upstream."""

from dataclasses import dataclass, field
from time import monotonic
from urllib.parse import quote, urlencode, urlsplit

from ...errors import ToolboothError
from ...policy.fields import is_url
from ...policy.sources import HttpConfig
from ...settings import Settings
from ...tools.sensitive import MASK, is_plain_setting
from ..base import Answer, Context
from .connections import Pool
from .credentials import Credentials
from .messages import CONTROL, answer_of, base_headers, error_of, escape
from .replies import Reply

_UNTOLD_HEADERS = frozenset({"etag", "set-cookie", "connection", "keep-alive", "transfer-encoding"})


@dataclass(slots=True)
class Request:
    method: str
    path: str  # Escaped already. It is appended to the base URL.
    query: str = ""  # Escaped already.
    headers: dict[str, str] = field(default_factory=dict)  # By lower-case name.
    body: bytes | None = None
    is_read: bool = False  # Whether it may be sent again.
    server: str = ""  # The base URL, where the policy gives none.


class _Server:
    """A base URL, taken apart once."""

    def __init__(self, url: str, settings: Settings) -> None:
        parts = urlsplit(url)
        self.pool = Pool(url, settings)
        self.origin = f"{parts.scheme}://{self.pool.name}"
        self.path = escape(parts.path.rstrip("/"))
        self.query = escape(parts.query)
        self.headers = base_headers(url)


class Upstream:
    """Shared by a worker's threads. Credentials go to the origin that the policy names, and no other."""

    def __init__(self, config: HttpConfig, settings: Settings, timeout: float) -> None:
        self._config = config
        self._settings = settings
        self._timeout = timeout
        self._credentials = Credentials(config, settings)
        self._shared_query = urlencode(config.query, quote_via=quote)
        self._servers: dict[str, _Server] = {}

    def send(self, request: Request, context: Context) -> Answer:
        server = self._server(request)
        deadline = monotonic() + self._timeout
        reply = self._exchange(server, request, context, deadline)
        renewable = self._credentials.token and not context.user_credential
        if reply.status == 401 and request.is_read and renewable:
            reply = self._exchange(server, request, context, deadline)
        if not 200 <= reply.status < 300:
            raise error_of(reply)
        if request.method == "HEAD":
            told = {name: value for name, value in reply.headers.items() if name not in _UNTOLD_HEADERS}
            return Answer(told, status=reply.status, etag=reply.headers.get("etag"))
        return answer_of(reply)

    def render(self, request: Request, context: Context) -> str:
        """The request as a person should see it. It makes no contact, and holds no credential."""
        server = self._server(request)
        self._require_credential(context)
        headers, query = self._credentials.headers, self._config.query
        if context.user_credential and (name := self._config.user_credential_header):
            headers, query = _plain(headers) | {name.lower(): MASK}, _plain(query)
        elif self._credentials.token:
            headers = headers | {"authorization": MASK}
        masked = "&".join(f"{name}={value}" for name, value in _masked(query).items())
        full_query = "&".join(filter(None, [server.query, request.query, masked]))
        url = f"{server.origin}{server.path}{request.path}{full_query and '?'}{full_query}"
        headers = _joined(request.headers, _masked(headers) | self._identity(context))
        lines = [f"{request.method} {url}", *(f"{name.title()}: {value}" for name, value in headers.items())]
        if request.body:
            lines += ["", request.body.decode(errors="backslashreplace")]
        return "\n".join(lines)

    def headers(self, context: Context, deadline: float | None = None) -> dict[str, str]:
        """Credentials and all else that we tell the upstream, by lower-case name. It may fetch a token."""
        self._require_credential(context)
        headers = self._credentials.headers
        if context.user_credential and (name := self._config.user_credential_header):
            headers = _plain(headers) | {name.lower(): context.user_credential.strip()}
        elif token := self._credentials.token:
            headers = headers | {"authorization": token.header(deadline or monotonic() + self._timeout)}
        headers = headers | self._identity(context)
        if context.traceparent:
            headers["traceparent"] = context.traceparent
        if context.if_match:
            headers["if-match"] = context.if_match
        for name, value in headers.items():
            if CONTROL.search(value):
                message = f"The header {name} holds a line break or a control character."
                raise ToolboothError(message, "upstream_error")
        return headers

    def was_refused(self, headers: dict[str, str]) -> None:
        """The upstream answered 401 to these headers, so an OAuth token among them is fetched anew."""
        if self._credentials.token and "authorization" in headers:
            self._credentials.token.reject(headers["authorization"])

    def query(self, context: Context) -> str:
        """The source's own query values, escaped."""
        if context.user_credential and self._config.user_credential_header:
            return urlencode(_plain(self._config.query), quote_via=quote)
        return self._shared_query

    def secrets(self) -> frozenset[str]:
        return self._credentials.secrets()

    def close(self) -> None:
        for server in list(self._servers.values()):
            server.pool.close()

    def _server(self, request: Request) -> _Server:
        url = self._config.upstream or request.server
        if (server := self._servers.get(url)) is None:
            try:
                if not is_url(url):
                    raise ValueError
                server = self._servers.setdefault(url, _Server(url, self._settings))
            except ValueError:
                message = "The source has no usable server. Set its base_url."
                raise ToolboothError(message, "upstream_error") from None
        return server

    def _exchange(self, server: _Server, request: Request, context: Context, deadline: float) -> Reply:
        ours = self.headers(context, deadline)
        target = server.path + request.path or "/"
        if query := "&".join(filter(None, (server.query, request.query, self.query(context)))):
            target = f"{target}?{query}"
        headers = server.headers | _joined(request.headers, ours)
        reply = server.pool.exchange(
            request.method, target, headers, request.body, deadline=deadline, is_read=request.is_read
        )
        if reply.status == 401:
            self.was_refused(ours)
        return reply

    def _identity(self, context: Context) -> dict[str, str]:
        told = ((self._config.user_header, context.user), (self._config.account_header, context.account))
        return {name.lower(): value for name, value in told if name and value}

    def _require_credential(self, context: Context) -> None:
        if self._config.user_credential_header and context.user and not context.user_credential:
            raise ToolboothError(f"{context.user} has no credential for this source.", "missing_permission")


def _plain(values: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in values.items() if is_plain_setting(name)}


def _masked(values: dict[str, str]) -> dict[str, str]:
    return {name: value if is_plain_setting(name) else MASK for name, value in values.items()}


def _joined(theirs: dict[str, str], ours: dict[str, str]) -> dict[str, str]:
    """The source's headers win over a request's, except that cookies add up and a body keeps its type."""
    headers = theirs | ours
    if "cookie" in theirs and "cookie" in ours:
        headers["cookie"] = f"{ours['cookie']}; {theirs['cookie']}"
    if "content-type" in theirs and "json" not in theirs["content-type"]:
        headers["content-type"] = theirs["content-type"]
    return headers
