"""An OAuth or OpenID provider: its published metadata and keys, and checking what it has signed."""

import math
import threading
import time
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from ..errors import ToolboothError

TIMEOUT = 10
FRESH_FOR = 600
USABLE_FOR = 86400  # While the provider cannot be reached.
BETWEEN_FETCHES = 10  # Anyone can send a token that names an unknown key.
CLOCK_SKEW = 60

# With a symmetric algorithm, a published key would be enough to sign.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_SIGNATURES = JWSRegistry(algorithms=[*_ALGORITHMS, "EdDSA", "Ed25519"], strict_check_header=False)


class _Published(NamedTuple):
    metadata: dict[str, Any]
    keys: KeySet
    at: float


class Provider:
    def __init__(self, issuer: str) -> None:
        self._issuer = issuer.rstrip("/")
        self._published: _Published | None = None
        self._fetching = threading.Lock()
        self._tried_at = -math.inf
        self._failure = ""

    def metadata(self) -> dict[str, Any]:
        return self._current().metadata

    def verified_claims(self, token: str, audience: str) -> dict[str, Any]:
        published = self._current()
        try:
            try:
                claims = jwt.decode(token, published.keys, registry=_SIGNATURES).claims
            except InvalidKeyIdError:
                self._fetch(wait=True)
                claims = jwt.decode(token, self._current().keys, registry=_SIGNATURES).claims
            jwt.JWTClaimsRegistry(
                leeway=CLOCK_SKEW,
                iss={"essential": True, "value": published.metadata["issuer"]},
                aud={"essential": True, "value": audience},
                exp={"essential": True},
            ).validate(claims)
        except JoseError as error:
            cause = error.description if error.error.endswith("_claim") else error.error.replace("_", " ")
            raise ToolboothError(f"The token is not valid: {cause}.", "unauthenticated") from None
        except (ValueError, TypeError, RecursionError):
            raise ToolboothError("The token is not a JWT.", "unauthenticated") from None
        if claims["exp"] <= time.time():  # The leeway is for a token that seems too new, not too old.
            raise ToolboothError("The token is not valid: expired token.", "unauthenticated")
        return claims

    def _current(self) -> _Published:
        if self._age() > FRESH_FOR:
            self._fetch(wait=self._age() > USABLE_FOR)
        if self._published is None or self._age() > USABLE_FOR:
            message = f"The identity provider at {self._issuer} cannot be used just now."
            raise ToolboothError(message, "unavailable", private=self._failure)
        return self._published

    def _age(self) -> float:
        return time.monotonic() - self._published.at if self._published else math.inf

    def _fetch(self, *, wait: bool) -> None:
        """A hung provider holds up one thread; the others wait for it briefly, or not at all."""
        if not self._fetching.acquire(timeout=2 if wait else 0):
            return
        try:
            if time.monotonic() - self._tried_at >= BETWEEN_FETCHES:
                try:
                    self._published = self._download()
                except (requests.RequestException, JoseError, ValueError, LookupError, TypeError) as error:
                    self._failure = f"{type(error).__name__}: {error}"
                self._tried_at = time.monotonic()
        finally:
            self._fetching.release()

    def _download(self) -> _Published:
        answer = _get(f"{self._issuer}/.well-known/openid-configuration")
        if answer.status_code == 404:  # A plain OAuth server publishes where RFC 8414 says.
            parts = urlsplit(self._issuer)
            answer = _get(
                parts._replace(path=f"/.well-known/oauth-authorization-server{parts.path}").geturl()
            )
        answer.raise_for_status()
        metadata = answer.json()
        if str(metadata["issuer"]).rstrip("/") != self._issuer:
            raise ValueError(f"It calls itself {metadata['issuer']}.")
        return _Published(
            metadata, KeySet.import_key_set(_get(metadata["jwks_uri"]).json()), time.monotonic()
        )


def _get(url: str) -> requests.Response:
    return requests.get(url, timeout=TIMEOUT, allow_redirects=False)


def claim(claims: dict[str, Any], name: str) -> Any:
    """By its exact name, which may be a URL, or else by a dotted path such as `realm_access.roles`."""
    if name in claims:
        return claims[name]
    found: Any = claims
    for step in name.split("."):
        found = found.get(step) if isinstance(found, dict) else None
    return found
