"""Single sign-on for staff: OpenID Connect's code flow, with PKCE, a nonce and a state. Slow to import."""

import re
import secrets
from typing import Any, NamedTuple

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.requests_client import OAuth2Session
from sqlalchemy import select
from sqlalchemy.orm import Session

from ..audit.log import Log
from ..errors import ToolboothError
from ..settings import Settings
from ..store.store import Store
from . import staff
from .provider import TIMEOUT, Provider, claim
from .staff import Staff, StaffRole
from .tokens import digest_of

AUTHOR = "sso:groups"


class Attempt(NamedTuple):
    """What the browser must bring back for the provider's answer to count."""

    state: str
    nonce: str
    verifier: str
    redirect_uri: str


class Person(NamedTuple):
    subject: str
    name: str
    role: StaffRole | None


class SingleSignOn:
    def __init__(self, settings: Settings) -> None:
        if not settings.oidc_client_id:
            raise ToolboothError("TOOLBOOTH_OIDC_ISSUER needs TOOLBOOTH_OIDC_CLIENT_ID.")
        self._settings = settings
        self._roles = parse_groups(settings.oidc_groups)
        self._provider = Provider(settings.oidc_issuer)

    def begin(self, redirect_uri: str) -> tuple[str, Attempt]:
        """Where to send the browser."""
        metadata = self._provider.metadata()
        state, nonce, verifier = (secrets.token_urlsafe(36) for _ in range(3))
        # Some providers give groups only when asked, and others refuse a scope that they do not know.
        scope = "openid profile email" + (
            " groups" if "groups" in metadata.get("scopes_supported", ()) else ""
        )
        with self._client(redirect_uri) as client:
            url, _ = client.create_authorization_url(
                self._endpoint("authorization_endpoint"), state, verifier, nonce=nonce, scope=scope
            )
        return url, Attempt(state, nonce, verifier, redirect_uri)

    def finish(self, attempt: Attempt, code: str) -> Person:
        try:
            claims = self._redeem(attempt, code)
        except AuthlibBaseError as error:  # Only its code: the description may quote the client's secret.
            raise ToolboothError(f"The identity provider refused: {error.error}", "unauthenticated") from None
        except (requests.RequestException, ValueError, TypeError) as error:
            message = "The identity provider gave no usable answer. Try again."
            raise ToolboothError(message, "unavailable", private=str(error)) from None
        groups = claim(claims, self._settings.oidc_groups_claim)
        held = {self._roles.get(str(group)) for group in (groups if isinstance(groups, list) else [groups])}
        name = claims.get("preferred_username") or claims.get("email") or claims["sub"]
        role = next((role for role in StaffRole if role in held), None)
        return Person(f"{claims['iss']} {claims['sub']}", _as_name(str(name)), role)

    def _redeem(self, attempt: Attempt, code: str) -> dict[str, Any]:
        client_id = self._settings.oidc_client_id
        with self._client(attempt.redirect_uri) as client:
            tokens = client.fetch_token(
                self._endpoint("token_endpoint"), code=code, code_verifier=attempt.verifier
            )
            claims = self._provider.verified_claims(tokens.get("id_token", ""), client_id)
            for_us = claims.get("nonce") == attempt.nonce and claims.get("azp", client_id) == client_id
            if not for_us or not claims.get("sub") or not claims["sub"].isprintable():
                raise ToolboothError("The provider's answer is not for this sign-in.", "unauthenticated")
            userinfo = self._provider.metadata().get("userinfo_endpoint")
            if userinfo and claim(claims, self._settings.oidc_groups_claim) is None:
                answer = client.get(userinfo)
                more = dict(answer.json()) if answer.ok else {}
                return {**more, **claims} if more.get("sub") == claims["sub"] else claims
        return claims

    def _endpoint(self, name: str) -> str:
        if url := self._provider.metadata().get(name):
            return str(url)
        raise ToolboothError(f"The identity provider publishes no {name}.", "unavailable")

    def _client(self, redirect_uri: str) -> Any:
        return OAuth2Session(
            self._settings.oidc_client_id,
            self._settings.oidc_client_secret or None,
            redirect_uri=redirect_uri,
            code_challenge_method="S256",
            default_timeout=TIMEOUT,
        )


def parse_groups(text: str) -> dict[str, StaffRole]:
    """Read `platform=admin,security=auditor`. A group may itself hold `=` and `,`, as LDAP's names do."""
    pair = re.compile(rf"[\s,]*(\S.*?)\s*=\s*({'|'.join(StaffRole)})\s*(?:[,\n]|$)", re.IGNORECASE)
    roles = {group: StaffRole(role.lower()) for group, role in pair.findall(text)}
    # `a=admins,b=auditor` would otherwise pass as one group.
    mistyped = any("=" in group and not re.match(r"(?i)(cn|ou)=", group) for group in roles)
    if not roles or mistyped or pair.sub("", text).strip(", \n"):
        raise ToolboothError(
            "TOOLBOOTH_OIDC_GROUPS must map groups to admin, approver or auditor, "
            "like platform=admin,security=auditor."
        )
    return roles


def enrol(store: Store, log: Log, person: Person) -> Staff | None:
    """Bring the staff list into line with what the provider says. None if the person has no role here."""
    with store.write() as session:
        known = session.scalar(select(Staff).where(Staff.subject == person.subject))
        if person.role is None:
            if known:
                staff.discard(session, log, known, AUTHOR)
            return None
        if known:
            staff.assign_role(session, log, known, person.role, AUTHOR)
            return known
        newcomer = Staff(name=_free_name(session, person), role=person.role, subject=person.subject)
        return staff.insert(session, log, newcomer, AUTHOR)


def _as_name(text: str) -> str:
    return re.sub(r"[^\w.@+-]+", "-", staff.plain_name(text)).lstrip(".@+-")[:90] or "someone"


def _free_name(session: Session, person: Person) -> str:
    """People choose their names at many providers, so a name in common never joins two accounts."""
    if staff.find(session, person.name):
        return f"{person.name}-{digest_of(person.subject)[:6]}"
    return person.name
