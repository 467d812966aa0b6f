"""A source's credentials: what is sent, and what must not come back."""

import re
import threading
from base64 import b64encode
from collections import deque
from contextlib import suppress
from time import monotonic
from urllib.parse import quote_plus, urlencode

from ... import jsontext
from ...errors import ToolboothError
from ...policy.sources import HttpConfig, OAuthClient
from ...settings import Settings
from ..scrubbing import all_spellings, may_be_secret
from .connections import post_once
from .replies import Reply

_OAUTH_ERROR = "(?:invalid|unauthorized|unsupported|access)_[a-z_]+"


def _basic(username: str, password: str) -> str:
    return "Basic " + b64encode(f"{username}:{password}".encode()).decode()


class Credentials:
    def __init__(self, config: HttpConfig, settings: Settings) -> None:
        self.headers = {name.lower(): value.strip() for name, value in config.headers.items()}
        self.headers.pop("accept-encoding", None)  # Only gzip can be read, whatever a pasted request says.
        if config.basic_auth:
            self.headers["authorization"] = _basic(config.basic_auth.username, config.basic_auth.password)
        self.token = Token(config.oauth_client, settings) if config.oauth_client else None
        given = (*self.headers.items(), *config.query.items())
        values = [value for name, value in given if may_be_secret(name, value)]
        if config.oauth_client:
            values.append(config.oauth_client.client_secret)
        self._secrets = all_spellings(values)

    def secrets(self) -> frozenset[str]:
        return self._secrets | self.token.secrets if self.token else self._secrets


class Token:
    """An access token from OAuth's client credentials grant, fetched by one thread for all."""

    def __init__(self, client: OAuthClient, settings: Settings) -> None:
        self.secrets: frozenset[str] = frozenset()
        self._client = client
        self._settings = settings
        self._lock = threading.Lock()
        self._recent: deque[str] = deque(maxlen=4)  # Calls in flight may still echo an older one.
        self._good_until = 0.0

    def header(self, deadline: float) -> str:
        if monotonic() >= self._good_until:
            if not self._lock.acquire(timeout=max(deadline - monotonic(), 0)):
                raise ToolboothError("No OAuth token came in time.", "upstream_timeout")
            try:
                if monotonic() >= self._good_until:
                    self._fetch(deadline)
            finally:
                self._lock.release()
        return self._recent[-1]

    def reject(self, header: str) -> None:
        if self._recent and header == self._recent[-1]:
            self._good_until = 0.0

    def _fetch(self, deadline: float) -> None:
        reply = self._ask(deadline, in_body=False)
        if reply.status in (400, 401):  # RFC 6749 lets a client sign in either way, and servers differ.
            reply = self._ask(deadline, in_body=True)
        answer = {}
        with suppress(ToolboothError, TypeError, ValueError):
            answer = dict(jsontext.loads(reply.body))
        token = answer.get("access_token")
        if reply.status != 200 or not isinstance(token, str) or not re.fullmatch("[!-~]+", token):
            code = re.fullmatch(_OAUTH_ERROR, str(answer.get("error")))
            why = f"{reply.status} {code[0]}" if code else reply.status
            raise ToolboothError(f"The token_url gave no OAuth token. It answered {why}.", "upstream_error")
        life = re.match("[0-9]{1,9}", str(answer.get("expires_in")))
        self._recent.append(f"Bearer {token}")
        self.secrets = all_spellings(self._recent)
        self._good_until = monotonic() + 0.9 * (int(life[0]) if life else 300)

    def _ask(self, deadline: float, *, in_body: bool) -> Reply:
        client = self._client
        form = {"grant_type": "client_credentials", "scope": client.scope, "audience": client.audience}
        headers = {"content-type": "application/x-www-form-urlencoded"}
        if in_body:
            form |= {"client_id": client.client_id, "client_secret": client.client_secret}
        else:
            headers["authorization"] = _basic(quote_plus(client.client_id), quote_plus(client.client_secret))
        body = urlencode({name: value for name, value in form.items() if value}).encode()
        try:
            return post_once(client.token_url, headers, body, self._settings, deadline)
        except ToolboothError as error:  # No longer uncertain: the call itself was never sent.
            raise ToolboothError(f"No OAuth token came. {error.message}", error.code) from None
