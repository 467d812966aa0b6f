"""OAuth for agents: access tokens from the configured issuer, in place of keys. Slow to import."""

import threading
import time
from typing import Any, NamedTuple

from cachetools import TLRUCache

from ..errors import ToolboothError
from ..settings import Settings
from .provider import FRESH_FOR, Provider, claim
from .tokens import digest_of


class JwtCaller(NamedTuple):
    agent: str
    user: str | None
    scopes: frozenset[str]


class Issuer:
    def __init__(self, settings: Settings) -> None:
        # Never from the request's Host header, which a caller could set to suit another service's token.
        if not (settings.jwt_audience or settings.public_url):
            raise ToolboothError("TOOLBOOTH_JWT_ISSUER needs TOOLBOOTH_PUBLIC_URL or TOOLBOOTH_JWT_AUDIENCE.")
        self.audience = settings.jwt_audience or f"{settings.public_url}/mcp"
        self._settings = settings
        self._provider = Provider(settings.jwt_issuer)
        self._lock = threading.Lock()
        # Checked again now and then, so that a token does not long outlive a key that was withdrawn.
        self._verified: TLRUCache[str, tuple[JwtCaller, float]] = TLRUCache(
            10_000, lambda _digest, known, at: min(known[1], at + FRESH_FOR), time.time
        )

    def claims(self, token: str) -> JwtCaller:
        """Raises `unauthenticated`, or `unavailable` while the issuer's keys cannot be had."""
        digest = digest_of(token)
        with self._lock:
            if known := self._verified.get(digest):
                return known[0]
        claims = self._provider.verified_claims(token, self.audience)
        # A token that names no user would act with no user's limits, so it is refused rather than widened.
        user = _name(claims, self._settings.jwt_user_claim) if self._settings.jwt_user_claim else None
        caller = JwtCaller(_name(claims, self._settings.jwt_agent_claim), user, _scopes(claims))
        with self._lock:
            self._verified[digest] = caller, claims["exp"]
        return caller


def _name(claims: dict[str, Any], name: str) -> str:
    value = claim(claims, name)
    if type(value) not in (str, int) or value == "" or not str(value).isprintable():
        raise ToolboothError(f"The token has no usable `{name}` claim.", "unauthenticated")
    return str(value)


def _scopes(claims: dict[str, Any]) -> frozenset[str]:
    given = claims.get("scope") or claims.get("scp")
    words = given.split() if isinstance(given, str) else given if isinstance(given, list) else []
    return frozenset(word for word in words if isinstance(word, str))
