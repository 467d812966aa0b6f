import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest

from tests.support.console import PASSWORD, text_of
from toolbooth.errors import ToolboothError
from toolbooth.identity import sessions, staff

NEWCOMER = {"name": "Night-Shift", "role": "approver", "password": PASSWORD, "again": PASSWORD}


def new_token(client):
    return re.search(r"tbs_\w{48}", client.submit("/profile", {"expires": "30d"}).text)[0]


def test_someone_who_is_added_can_sign_in(admin, stranger, staff_log):
    admin.submit("/staff", NEWCOMER)
    assert staff_log()[-1] == ("staff_added", "admin")
    assert stranger.sign_in("night-shift").status_code == 302


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"name": "ADMIN"}, "already a member of staff called admin"),
        ({"name": "cli:root"}, "A name is up to 100"),
        ({"name": "<b>"}, "A name is up to 100"),
        ({"role": "owner"}, "Not a valid choice"),
        ({"again": "something else"}, "The two passwords differ"),
        ({"password": "short", "again": "short"}, "needs 12 to 1,024 characters"),
    ],
)
def test_a_mistake_is_named_and_adds_nobody(gateway, admin, change, error):
    answer = admin.submit("/staff", NEWCOMER | change)
    assert answer.status_code == 400
    assert error in text_of(answer)
    assert len(staff.all_staff(gateway.store)) == 1


def test_the_last_admin_stays(admin):
    assert "last admin" in text_of(admin.submit("/staff/admin/role", {"role": "auditor"}))
    assert "last admin" in text_of(admin.submit("/staff/admin/remove"))
    assert admin.get("/staff").status_code == 200


def test_two_admins_cannot_remove_each_other_at_once(gateway, add_staff):
    def remove(member):
        with suppress(ToolboothError):
            staff.remove_staff(gateway.store, gateway.log, member.name, "test")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(remove, [add_staff("one", "admin"), add_staff("two", "admin")]))
    assert len(staff.all_staff(gateway.store)) == 1


@pytest.mark.parametrize(
    ("change", "data", "token_role"),
    [("role", {"role": "auditor"}, "auditor"), ("password", NEWCOMER, "approver"), ("remove", {}, None)],
)
def test_a_change_holds_from_the_next_request(gateway, admin, approver, change, data, token_role):
    token = new_token(approver)
    admin.submit(f"/staff/approver/{change}", data)
    assert approver.get("/profile").status_code == 302
    assert getattr(staff.staff_for_token(gateway.store, token), "role", None) == token_role


def test_a_name_used_again_inherits_nothing(gateway, admin, approver, add_staff):
    token = new_token(approver)
    admin.submit("/staff/approver/remove")
    add_staff("approver")
    assert approver.get("/profile").status_code == 302
    assert staff.staff_for_token(gateway.store, token) is None


def test_a_token_is_shown_once_and_only_its_holder_or_an_admin_revokes_it(gateway, admin, approver, auditor):
    first, second = new_token(auditor), new_token(auditor)
    assert first not in auditor.get("/profile").text
    assert approver.submit(f"/profile/tokens/{first[:12]}/revoke").status_code == 404
    assert staff.staff_for_token(gateway.store, first).name == "auditor"
    auditor.submit(f"/profile/tokens/{first[:12]}/revoke")
    admin.submit(f"/staff/auditor/tokens/{second[:12]}/revoke")
    assert staff.tokens_of(gateway.store, "auditor") == []


def test_a_token_expires_and_its_prefix_is_no_use(gateway, add_staff):
    store, log, name = gateway.store, gateway.log, add_staff("admin").name
    assert not staff.staff_for_token(
        store, staff.create_token(store, log, name, "test", timedelta.resolution)
    )
    secret = staff.create_token(store, log, name, "test")
    assert not staff.staff_for_token(store, secret[:12])
    assert [staff.revoke_token(store, log, f" {secret}\n", "test") for _ in range(2)] == [True, False]


def test_only_its_owner_or_an_admin_ends_a_session(gateway, admin, approver, signed_in):
    laptop, phone = signed_in("auditor"), signed_in("auditor")
    on_phone, on_laptop = (each.digest for each in sessions.sessions_of(gateway.store, "auditor"))
    approver.submit(f"/profile/sessions/{on_phone}/end")
    assert phone.get("/profile").status_code == 200
    laptop.submit(f"/profile/sessions/{on_phone}/end")
    assert (phone.get("/profile").status_code, laptop.get("/profile").status_code) == (302, 200)
    admin.submit(f"/staff/auditor/sessions/{on_laptop}/end")
    assert laptop.get("/profile").status_code == 302


def test_no_password_token_or_session_is_stored_or_logged_as_it_is(gateway, admin):
    with admin.session_transaction() as cookie:
        secrets = [PASSWORD, new_token(admin), cookie["_user_id"]]
    with gateway.store.read() as session:
        stored = str([session.execute(table.select()).all() for table in staff.Staff.metadata.sorted_tables])
    assert "$argon2id$" in stored
    assert [secret for secret in secrets if secret in stored] == []
