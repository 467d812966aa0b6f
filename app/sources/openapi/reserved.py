"""The parameters that are never shown to an agent or taken from one."""

import re
from collections.abc import Iterable
from functools import lru_cache

from ...policy.sources import HttpConfig
from ...tools.sensitive import is_plain_setting, is_secret_name

# They decide where a request goes, how it is read, or who sent it.
_HEADERS = re.compile(
    r"""host | accept | accept(?:encoding|charset) | content(?:type|length|encoding) | transferencoding | te
      | trailer | connection | keepalive | upgrade | expect | via | trace(?:parent|state) | proxy.*
      | x?forwarded.* | x(?:original|rewrite|envoy).* | x(?:host|httphostoverride) | x?(?:http)?method
      | .*(?:real|client|connecting)ip | x?(?:remote|webauth|authrequest)(?:user|groups?|email)
      | x?sudo | x?impersonate.* | x?onbehalfof""",
    re.VERBOSE,
)
# A query or a form may well carry a password as data, so only what signs a request in counts there.
_CREDENTIALS = re.compile(
    r"x?(?:(?:access|auth|api|oauth|bearer|private|session)?token|api(?:key|secret)|authorization|jwt|accesskey)"
)


def _plain(name: str) -> str:
    """Servers take `X-User`, `x_user` and `X.USER` for one name."""
    return re.sub(r"[^a-z0-9]", "", name.lower()) or name


def overrides_method(name: str) -> bool:
    return name.lower().strip() in ("_method", ".method") or _plain(name).endswith("methodoverride")


class Reserved:
    def __init__(self, config: HttpConfig, schemes: Iterable[str] = ()) -> None:
        settings = [("header", name) for name in config.headers] + [("query", name) for name in config.query]
        cookies = [value for name, value in config.headers.items() if name.lower() == "cookie"]
        settings += [("cookie", name) for value in cookies for name in re.findall(r"([^;=\s]+)=[^;]*", value)]
        told = (config.user_header, config.account_header, config.user_credential_header)
        self._set = {(place, _plain(name)) for place, name in settings}
        # An API often takes the same credential in a header or in the query.
        secret = [name for _, name in settings if not is_plain_setting(name)]
        self._anywhere = {_plain(name) for name in (*secret, *schemes, *told) if name}
        self.covers = lru_cache(4096)(self._covers)

    def _covers(self, place: str, name: str) -> bool:
        """`place` is a parameter's, or `form` for a field that servers read along with the query."""
        if place == "path":
            return False
        plain = _plain(name)
        if overrides_method(name) or (place, plain) in self._set or _CREDENTIALS.fullmatch(plain):
            return True
        if place == "header" and _HEADERS.fullmatch(plain):
            return True
        if place == "form":
            return plain in self._anywhere and is_secret_name(name)
        return plain in self._anywhere or (place in ("header", "cookie") and is_secret_name(name))
