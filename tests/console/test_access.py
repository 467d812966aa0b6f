"""Every route, as everyone. A new page is covered without being listed, unless it opens up."""

import socket

import pytest

from tests.support.console import text_of
from toolbooth.console.access import access_of, allow
from toolbooth.identity.staff import StaffRole

PUBLIC_PAGES = {"sign_in.index", "sign_in.code", "sign_in.setup", "sso.start", "sso.callback"}
PUBLIC_PATHS = (
    "/static/",
    "/healthz",
    "/readyz",
    "/.well-known/",
    "/api/v1/openapi.json",
    "/api/v1/policy.schema.json",
)


def requests_of(app, *, console):
    urls = app.url_map.bind("localhost")
    for rule in app.url_map.iter_rules():
        view = app.view_functions[rule.endpoint]
        if view.__module__.startswith("toolbooth.console.") and "." in rule.endpoint:
            wanted = console
        else:
            wanted = not console
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"}) if wanted else ():
            path = urls.build(rule.endpoint, dict.fromkeys(rule.arguments, 1), method=method)
            yield rule.endpoint, method, path, access_of(view)


@pytest.fixture
def bearers(shop, staff_api):
    return [shop.bot.token, staff_api("admin").token]


def test_only_the_listed_pages_are_public(app):
    assert {page for page, _, _, access in requests_of(app, console=True) if access.is_public} == PUBLIC_PAGES


def test_every_other_page_sends_strangers_and_bearers_of_keys_to_sign_in(app, stranger, bearers):
    token = stranger.csrf_token()
    for headers in [{}, *({"Authorization": f"Bearer {secret}"} for secret in bearers)]:
        for page, method, path, _ in requests_of(app, console=True):
            if page not in PUBLIC_PAGES:
                answer = stranger.open(path, method=method, headers={"X-CSRFToken": token, **headers})
                assert (answer.status_code, (answer.location or "")[:8]) == (302, "/sign-in"), (method, path)


@pytest.mark.parametrize("role", StaffRole)
def test_each_kind_of_staff_reaches_exactly_the_views_marked_for_it(app, signed_in, role):
    client = signed_in(role)
    token = client.csrf_token()
    for page, method, path, access in requests_of(app, console=True):
        if page not in {*PUBLIC_PAGES, "sign_in.sign_out"}:
            with client.open(path, method=method, headers={"X-CSRFToken": token}) as answer:
                is_open = role in (access.readers if method == "GET" else access.writers)
                assert (answer.status_code != 403) == is_open, (method, path)
                assert answer.status_code < 500, (method, path)


def test_only_admins_change_anything_but_their_own_profile_and_approvals(app):
    for page, method, _, access in requests_of(app, console=True):
        if method != "GET" and not page.startswith(("profile.", "sign_in.")):
            expected = {"admin", "approver"} if page.startswith("approvals.") else {"admin"}
            assert access.writers <= expected, page


def test_every_change_needs_its_own_sessions_csrf_token(app, admin, stranger):
    for token in ("", stranger.csrf_token()):
        for _, method, path, _ in requests_of(app, console=True):
            if method != "GET":
                answer = admin.open(path, method=method, data={"csrf_token": token})
                assert answer.status_code == 400, path
                assert "came from another site" in text_of(answer)


def test_a_console_session_opens_nothing_outside_the_console(app, admin):
    for _, method, path, _ in requests_of(app, console=False):
        if not path.startswith(PUBLIC_PATHS):
            answer = admin.open(path, method=method, json={})
            assert answer.status_code in (401, 404, 405), (method, path)
            assert "Set-Cookie" not in answer.headers


def test_a_view_is_for_admins_unless_marked_and_an_auditor_never_writes(gateway, add_staff):
    def unmarked():
        pass

    marked = allow(StaffRole.AUDITOR)(lambda: None)
    admin, approver, auditor = map(add_staff, StaffRole)
    assert [access_of(unmarked).admits(who, "GET") for who in (admin, approver, auditor, None)] == [
        True,
        False,
        False,
        False,
    ]
    assert access_of(marked).admits(auditor, "GET")
    assert not access_of(marked).admits(auditor, "POST")


def test_the_sidebar_offers_only_what_the_viewer_may_open(admin, approver):
    assert "Settings" in text_of(admin.get("/profile"))
    assert 'href="/staff"' not in approver.get("/profile").text


def test_a_form_that_breaks_off_is_not_acted_on(shop, admin, serve):
    server, body = serve(), f"csrf_token={admin.csrf_token()}"
    cookies = "; ".join(f"{cookie.key}={cookie.value}" for cookie in admin._cookies.values())

    def post(missing):
        head = f"Host: here\r\nCookie: {cookies}\r\nContent-Type: application/x-www-form-urlencoded"
        framing = f"Content-Length: {len(body) + missing}\r\nExpect: 100-continue\r\nConnection: close"
        with socket.create_connection(("127.0.0.1", server.port)) as browser:
            path = "/agents/bot/pause" if missing else "/sources/shop/pause"
            browser.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\n{framing}\r\n\r\n".encode())
            browser.recv(1000)
            browser.sendall(body.encode())
            if missing:
                browser.shutdown(socket.SHUT_WR)
            browser.makefile("rb").read()

    post(missing=50)
    post(missing=0)
    server.stop()  # It waits for whatever is still being handled.
    policy = shop.gateway.snapshot().policy
    assert (policy.agents["bot"].paused, policy.sources["shop"].paused) == (False, True)
