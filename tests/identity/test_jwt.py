import base64
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from joserfc import jwk, jwt

from tests.support.programs import free_port
from tests.support.shop import ApiClient
from toolbooth.errors import ToolboothError
from toolbooth.identity import provider as provider_module
from toolbooth.identity.jwt import Issuer
from toolbooth.settings import Settings

GOOD = {"aud": "https://booth.invalid/a/mcp", "client_id": "helpdesk"}


def issuer_for(url, **more):
    return Issuer(Settings(jwt_issuer=url, public_url="https://booth.invalid/a", **more))


@pytest.fixture(scope="module")
def issuer(provider):
    return issuer_for(provider.url)


def refusal(issuer, token):
    with pytest.raises(ToolboothError) as caught:
        issuer.claims(token)
    assert caught.value.code == "unauthenticated"
    return caught.value.message


def encoded(part):
    return base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")


@pytest.mark.parametrize("scopes", [{"scope": "a  b"}, {"scp": ["a", "b"]}])
def test_claims_name_the_agent_the_user_and_the_scopes(provider, scopes):
    issuer = issuer_for(provider.url, jwt_user_claim="act.sub", jwt_audience="booth")
    token = provider.token(aud=["other", "booth"], client_id="helpdesk", act={"sub": "u-104"}, **scopes)
    assert issuer.claims(token) == ("helpdesk", "u-104", {"a", "b"})


def test_a_token_without_the_expected_user_is_refused_rather_than_unlimited(provider):
    assert "`sub`" in refusal(issuer_for(provider.url, jwt_user_claim="sub"), provider.token(**GOOD))


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"aud": "https://booth.invalid/a"}, "aud"),
        ({"aud": None}, "aud"),
        ({"aud": []}, "aud"),
        ({"iss": "https://other.invalid"}, "iss"),
        ({"exp": None}, "exp"),
        ({"exp": int(time.time()) - 1}, "expired"),
        ({"nbf": int(time.time()) + 86400}, "not yet valid"),
        ({"client_id": None}, "client_id"),
        ({"client_id": ["helpdesk"]}, "client_id"),
    ],
)
def test_a_wrong_claim_is_named(provider, issuer, wrong, cause):
    assert cause in refusal(issuer, provider.token(**GOOD | wrong))


def test_only_the_issuers_own_signature_counts(provider, issuer):
    header, _, signature = provider.token(**GOOD).split(".")
    kid = json.loads(base64.urlsafe_b64decode(f"{header}=="))["kid"]
    claims = {**GOOD, "iss": provider.url, "exp": int(time.time()) + 600}
    refusal(issuer, f"{header}.{encoded(claims)}.{signature}")
    refusal(issuer, f"{encoded({'alg': 'none', 'kid': kid})}.{encoded(claims)}.")
    refusal(issuer, jwt.encode({"alg": "HS256", "kid": kid}, claims, jwk.OctKey.generate_key()))
    refusal(issuer, jwt.encode({"alg": "ES256", "kid": kid}, claims, jwk.ECKey.generate_key()))


def test_a_remembered_token_still_expires(provider, issuer):
    expiry = time.time() + 1.5
    token = provider.token(**GOOD, exp=expiry)
    assert issuer.claims(token).agent == "helpdesk"
    time.sleep(max(0, expiry - time.time()))
    assert "expired" in refusal(issuer, token)


JSON = st.recursive(st.none() | st.integers() | st.sampled_from(["RS256", "", "b64"]), st.lists, max_leaves=3)
HEADERS = JSON | st.dictionaries(st.sampled_from(["alg", "kid", "crit", "b64", "jwk", "typ"]), JSON)


@given(st.text() | HEADERS.map(lambda header: f"{encoded(header)}.e30.AAAA"))
def test_anything_else_is_refused_cleanly(issuer, token):
    refusal(issuer, token)


def test_a_new_key_is_picked_up_but_unknown_keys_cause_few_fetches(provider, monkeypatch):
    issuer = issuer_for(provider.url)
    issuer.claims(provider.token(**GOOD))
    token = provider.token(provider.new_key(), **GOOD)
    refusal(issuer, token)
    monkeypatch.setattr(provider_module, "BETWEEN_FETCHES", 0)
    assert issuer.claims(token).agent == "helpdesk"


def test_an_issuer_that_is_down_is_an_outage_not_a_bad_token(provider):
    with pytest.raises(ToolboothError) as caught:
        issuer_for(f"http://127.0.0.1:{free_port()}").claims(provider.token(**GOOD))
    assert caught.value.status == 503


def test_the_audience_is_never_guessed():
    with pytest.raises(ToolboothError, match="TOOLBOOTH_PUBLIC_URL"):
        Issuer(Settings(jwt_issuer="https://issuer.invalid"))


@pytest.fixture
def environment(environment, provider):
    return {**environment, "TOOLBOOTH_JWT_ISSUER": provider.url, "TOOLBOOTH_JWT_AUDIENCE": "booth"}


def test_an_agent_calls_with_a_token_in_place_of_a_key(app, shop, provider):
    def call(**claims):
        return ApiClient(app, provider.token(**claims)).call("shop.customers.get", id=17)

    assert call(aud="booth", client_id="bot").json["result"]["name"] == "Acme Ltd"
    for refused in (call(aud="other", client_id="bot"), call(aud="booth", client_id="unknown")):
        assert refused.status_code == 401
        assert "resource_metadata=" in refused.headers["WWW-Authenticate"]
    assert len(shop.upstream.received) == 1
