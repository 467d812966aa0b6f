from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from sqlalchemy import update

from tests.support.browser import assert_accessible
from tests.support.console import text_of
from tests.support.programs import free_port
from tests.support.shop import ApiClient, refusal
from toolbooth import clock
from toolbooth.errors import ToolboothError
from toolbooth.identity import staff
from toolbooth.identity.oidc import parse_groups


@pytest.fixture
def environment(environment, provider):
    return {
        "TOOLBOOTH_OIDC_ISSUER": f"{provider.url}/",
        "TOOLBOOTH_OIDC_CLIENT_ID": "console",
        "TOOLBOOTH_OIDC_CLIENT_SECRET": "secret",
        "TOOLBOOTH_OIDC_GROUPS": "platform=admin, security=auditor",
        **environment,
    }


def callback_for(client, start="/sign-in/sso"):
    return requests.get(client.get(start).location, allow_redirects=False, timeout=10).headers["Location"]


@pytest.fixture
def arrive(app, provider):
    def sign_in(**claims):
        provider.signs_in(**{"sub": "u-1", "preferred_username": "On Call", **claims})
        client = app.test_client()
        client.get(callback_for(client))
        return client

    return sign_in


def members(gateway):
    return {member.name: member.role for member in staff.all_staff(gateway.store)}


def test_the_request_carries_pkce_a_nonce_and_a_state(stranger):
    assert "Continue with single sign-on" in text_of(stranger.get("/sign-in"))
    query = parse_qs(urlsplit(stranger.get("/sign-in/sso").location).query)
    assert query["code_challenge_method"] == ["S256"]
    assert {"code_challenge", "nonce", "state"} <= query.keys()


def test_the_strongest_mapped_group_gives_the_role(gateway, arrive, staff_log):
    assert arrive(groups=["security", "other", "platform"]).get("/staff").status_code == 200
    assert members(gateway) == {"on-call": "admin"}
    assert staff_log() == [("staff_added", "sso:groups"), ("signed_in", "on-call")]
    assert staff.setup_token(gateway.store) is None


def test_the_tokens_of_someone_who_no_longer_signs_in_lapse(app, gateway, arrive, staff_api):
    with_password = staff_api("auditor")
    arrive(groups=["platform"])
    client = ApiClient(app, staff.create_token(gateway.store, gateway.log, "on-call", "test"))
    assert client.get("/roles").status_code == 200
    with gateway.store.write() as session:
        session.execute(update(staff.Staff).values(signed_in_at=clock.now() - timedelta(days=7)))
    assert refusal(client.get("/roles")) == (401, "unauthenticated")
    assert with_password.get("/roles").status_code == 200
    arrive(groups=["platform"])
    assert client.get("/roles").status_code == 200


def test_groups_may_come_from_the_userinfo_of_the_same_person(gateway, arrive):
    arrive(userinfo={"sub": "u-2", "groups": ["platform"]})
    assert members(gateway) == {}
    arrive(userinfo={"sub": "u-1", "groups": "security"})
    assert members(gateway) == {"on-call": "auditor"}


def test_a_role_follows_the_groups_and_losing_them_ends_sessions_and_tokens(gateway, arrive, staff_log):
    as_admin = arrive(groups=["platform"])
    token = staff.create_token(gateway.store, gateway.log, "on-call", "test")
    as_auditor = arrive(groups=["security"], preferred_username="renamed")
    assert members(gateway) == {"on-call": "auditor"}
    assert as_admin.get("/profile").status_code == 302
    assert "in no group that has a role here" in text_of(arrive(groups=["other"]).get("/sign-in"))
    assert as_auditor.get("/profile").status_code == 302
    assert staff.staff_for_token(gateway.store, token) is None
    assert staff_log()[-1] == ("no_group", None)


def test_a_name_in_common_takes_over_nothing(gateway, arrive, add_staff):
    add_staff("admin")
    for subject in ("u-1", "u-2"):
        assert (
            arrive(sub=subject, preferred_username="Admin", groups=["security"]).get("/staff").status_code
            == 403
        )
    assert sorted(members(gateway).values()) == ["admin", "auditor", "auditor"]


@pytest.mark.parametrize(
    "wrong",
    [{"nonce": "x"}, {"aud": "x"}, {"azp": "x"}, {"iss": "http://127.0.0.1"}, {"exp": 1}, {"sub": ""}],
)
def test_a_token_that_is_not_for_this_sign_in_admits_nobody(gateway, arrive, staff_log, wrong):
    assert arrive(groups=["platform"], **wrong).get("/profile").status_code == 302
    assert staff_log() == [("sso_failed", None)]


def test_an_answer_counts_only_in_the_browser_that_asked(app, provider, stranger):
    provider.signs_in(sub="u-1", groups=["platform"])
    other, callback = app.test_client(), callback_for(stranger, "/sign-in/sso?next=/staff")
    other.get("/sign-in/sso")
    assert "not started in this browser" in text_of(other.get(callback, follow_redirects=True))
    assert stranger.get(callback).location == "/staff"


def test_the_providers_refusal_of_a_code_is_shown(stranger):
    wrong_code = callback_for(stranger).replace("code=", "code=x")
    assert "The identity provider refused" in text_of(stranger.get(wrong_code, follow_redirects=True))


def test_someone_from_the_provider_gets_no_password_here(gateway, arrive):
    assert arrive(groups=["platform"]).get("/profile/password").status_code == 400
    with pytest.raises(ToolboothError, match="single sign-on"):
        staff.set_password(gateway.store, gateway.log, "on-call", "a long new password", "test")


@pytest.mark.settings(oidc_issuer=f"http://127.0.0.1:{free_port()}")
def test_passwords_still_work_while_the_provider_is_down(stranger, add_staff):
    assert "cannot be used just now" in text_of(stranger.get("/sign-in/sso", follow_redirects=True))
    assert stranger.sign_in(add_staff("admin").name).status_code == 302


def test_groups_are_read_as_people_write_them():
    text = " On Call = Approver,, cn=ops,ou=groups=admin\n/a/b=auditor, "
    assert parse_groups(text) == {"On Call": "approver", "cn=ops,ou=groups": "admin", "/a/b": "auditor"}


@pytest.mark.parametrize(
    "text", ["", "ops", "ops=owner", "ops=admins,audit=auditor", "ops=admin,audit", "=admin"]
)
def test_a_mistake_in_the_groups_is_refused(text):
    with pytest.raises(ToolboothError, match="TOOLBOOTH_OIDC_GROUPS"):
        parse_groups(text)


def test_a_browser_goes_to_the_provider_and_back(page, provider):
    provider.signs_in(sub="u-1", email="ops@example.com", groups=["platform"])
    page.goto("/staff")
    assert_accessible(page)
    page.get_by_role("link", name="Continue with single sign-on").click()
    page.locator("main").get_by_role("link", name="ops@example.com").click()
    page.get_by_text("Their role follows their groups").wait_for()
