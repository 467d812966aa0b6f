import base64
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from sqlalchemy import select

from tests.support.console import PASSWORD, text_of
from toolbooth.identity import sessions, staff, throttle
from toolbooth.store.models.staff import StaffSession
from toolbooth.store.models.state import RateWindow

NEW = {"password": "another long password", "again": "another long password"}


def is_signed_in(client):
    return client.get("/profile").status_code == 200


def age(store, column, span):
    with store.write() as session:
        for row in session.scalars(select(column.class_)):
            setattr(row, column.key, getattr(row, column.key) - span)


def at_address(app, address):
    client = app.test_client()
    client.environ_base["REMOTE_ADDR"] = address
    return client


def test_the_setup_link_makes_one_admin_and_then_dies(gateway, app, stranger):
    token = staff.setup_token(gateway.store)
    assert staff.setup_token(gateway.store) == token
    assert "no admin yet" in (page := stranger.get("/sign-in").text) and token not in page
    assert stranger.submit("/setup/wrong", {"name": "first", **NEW}).status_code == 404
    assert stranger.submit(f"/setup/{token}", {"name": "first", **NEW}).status_code == 302
    assert stranger.get("/staff").status_code == 200
    assert app.test_client().submit(f"/setup/{token}", {"name": "second", **NEW}).status_code == 404
    assert staff.setup_token(gateway.store) is None
    assert "no admin yet" not in app.test_client().get("/sign-in").text


def test_a_name_is_taken_as_people_type_it(stranger, add_staff):
    add_staff("admin")
    assert stranger.sign_in("  Admin ").status_code == 302


@pytest.mark.parametrize("unknown", ["nobody", "no\0body", "x" * 5000])
def test_a_wrong_name_looks_like_a_wrong_password_and_stays_out_of_the_log(
    stranger, add_staff, staff_log, unknown
):
    add_staff("admin")
    wrong_name, wrong_password = stranger.sign_in(unknown), stranger.sign_in("admin", "not the password")
    assert (wrong_name.status_code, text_of(wrong_name)) == (400, text_of(wrong_password))
    assert staff_log()[-2:] == [("unknown_name", None), ("wrong_password", "admin")]


@pytest.mark.parametrize(
    "destination",
    ["//other.invalid", "https://other.invalid", "/\\other.invalid", "/\t/other.invalid", "/..//x", "x"],
)
def test_signing_in_never_leads_to_another_site(stranger, add_staff, destination):
    add_staff("admin")
    assert stranger.sign_in("admin", query_string={"next": destination}).location == "/"


def test_signing_in_leads_back_to_the_page_that_was_asked_for(stranger, add_staff):
    add_staff("admin")
    form = stranger.get("/staff?a=1&b=%C3%A9+x").location
    assert stranger.submit(form, {"name": "admin", "password": PASSWORD}).location == "/staff?a=1&b=%C3%A9+x"


def test_a_copied_cookie_ends_with_the_session(admin, stranger, staff_log):
    stranger.set_cookie("toolbooth", admin.get_cookie("toolbooth").value)
    assert is_signed_in(stranger)
    admin.submit("/sign-out")
    assert not is_signed_in(stranger)
    assert staff_log()[-2:] == [("signed_in", "admin"), ("signed_out", "admin")]


def test_use_keeps_a_session_alive_but_not_for_ever(gateway, admin):
    for _ in range(2):
        age(gateway.store, StaffSession.seen_at, sessions.IDLE_LIFE * 0.9)
        assert is_signed_in(admin)
    age(gateway.store, StaffSession.created_at, sessions.LONGEST_LIFE)
    assert not is_signed_in(admin)


def test_a_page_that_refreshes_itself_keeps_nobody_signed_in(gateway, admin):
    statuses = []
    for _ in range(2):
        age(gateway.store, StaffSession.seen_at, sessions.IDLE_LIFE * 0.9)
        statuses.append(admin.get("/sidebar/waiting", headers={"X-Fragment": "timer"}).status_code)
    assert statuses == [200, 401]


def test_guesses_from_many_places_lock_strangers_out_for_a_while_but_never_the_owner(gateway, app, admin):
    admin.submit("/sign-out")
    for number in range(throttle.PER_NAME):
        at_address(app, f"192.0.2.{number}").sign_in("admin", "a guess")
    assert "Too many failed attempts" in text_of(app.test_client().sign_in("admin"))
    assert admin.sign_in("admin").status_code == 302
    age(gateway.store, RateWindow.ends_at, throttle.WINDOW)
    assert app.test_client().sign_in("admin").status_code == 302


def test_a_browser_that_knew_an_old_password_is_a_stranger(gateway, app, admin):
    staff.set_password(gateway.store, gateway.log, "admin", NEW["password"], "test")
    for _ in range(throttle.PER_NAME):
        app.test_client().sign_in("admin", "a guess")
    assert "Too many failed attempts" in text_of(admin.sign_in("admin", "a guess"))


def test_one_network_cannot_try_many_names(app, add_staff):
    add_staff("admin")
    for number in range(throttle.PER_ADDRESS):
        at_address(app, f"2001:db8::{number}").sign_in(f"name{number}")
    assert "Too many failed attempts" in text_of(at_address(app, "2001:db8::ffff").sign_in("admin"))
    assert at_address(app, "2001:db8:1::1").sign_in("admin").status_code == 302


def test_guesses_at_the_same_moment_all_count(app, add_staff):
    add_staff("admin")
    with ThreadPoolExecutor(8) as pool:
        pages = list(pool.map(lambda _: text_of(app.test_client().sign_in("admin", "a guess")), range(16)))
    assert sum("is wrong" in page for page in pages) == throttle.PER_NAME


def test_changing_your_password_needs_the_old_one_and_ends_your_other_sessions(signed_in, stranger):
    here, elsewhere = signed_in("auditor"), signed_in("auditor")
    assert "not your password" in text_of(here.submit("/profile/password", {"current": "a guess", **NEW}))
    here.submit("/profile/password", {"current": PASSWORD, **NEW})
    assert (is_signed_in(here), is_signed_in(elsewhere)) == (True, False)
    assert stranger.sign_in("auditor").status_code == 400
    assert stranger.sign_in("auditor", NEW["password"]).status_code == 302


@pytest.fixture
def code_in(approver):
    """Turns two-step sign-in on for the approver, and gives the code of some seconds from now."""
    key = re.search(r"<code>([A-Z2-7]{32})</code>", approver.get("/profile/two-step").text)[1]
    started, app = time.time(), TOTP(base64.b32decode(key), 6, SHA1(), 30)

    def code(seconds):
        return app.generate(started + seconds).decode()

    assert approver.submit("/profile/two-step", {"current": PASSWORD, "code": code(600)}).status_code == 400
    assert approver.submit("/profile/two-step", {"current": PASSWORD, "code": code(0)}).status_code == 302
    return code


def test_a_password_is_not_enough_once_two_step_is_on_and_a_code_works_once(app, stranger, code_in):
    assert stranger.sign_in("approver").location == "/sign-in/code"
    assert not is_signed_in(stranger)
    stranger.submit("/sign-in/code", {"code": f" {code_in(30)[:3]} {code_in(30)[3:]}"})
    assert is_signed_in(stranger)
    onlooker = app.test_client()
    onlooker.sign_in("approver")
    for spent in (code_in(0), code_in(30)):
        assert onlooker.submit("/sign-in/code", {"code": spent}).status_code == 400


def test_a_code_is_not_enough_either(gateway, stranger, code_in):
    stranger.submit("/sign-in/code", {"code": code_in(30)})
    assert not is_signed_in(stranger)
    stranger.sign_in("approver")
    staff.set_password(gateway.store, gateway.log, "approver", NEW["password"], "test")
    stranger.submit("/sign-in/code", {"code": code_in(30)})
    assert not is_signed_in(stranger)


def test_knowing_the_password_buys_no_more_guesses_at_the_code(stranger, code_in):
    for _ in range(throttle.PER_NAME):
        stranger.sign_in("approver")
        stranger.submit("/sign-in/code", {"code": code_in(600)})
    assert "Too many failed attempts" in text_of(stranger.submit("/sign-in/code", {"code": code_in(30)}))


def test_an_admin_can_turn_off_a_lost_second_step(admin, stranger, code_in, staff_log):
    admin.submit("/staff/approver/two-step/reset")
    assert stranger.sign_in("approver").location == "/"
    assert ("totp_disabled", "admin") in staff_log()
