"""The web app, and test clients that are signed in to its console as each kind of staff."""

import html
import re

import pytest
from argon2 import PasswordHasher, profiles
from flask.testing import FlaskClient

from tests.support.log import logged

PASSWORD = "a long test password"


class ConsoleClient(FlaskClient):
    def csrf_token(self):
        page = self.get("/profile", follow_redirects=True).text  # Signed out, this is the sign-in page.
        return re.search(r'name="csrf_token" value="([^"]+)"', page)[1]

    def submit(self, path, data=None, **options):
        """Post a form as a browser would, with this session's CSRF token."""
        return self.post(path, data={"csrf_token": self.csrf_token(), **(data or {})}, **options)

    def sign_in(self, name, password=PASSWORD, **options):
        return self.submit("/sign-in", {"name": name, "password": password}, **options)


def text_of(response):
    """What a person would read on a page, on one line."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


@pytest.fixture
def app(gateway):
    from toolbooth.web import create_app

    app = create_app(gateway)
    app.testing, app.test_client_class = True, ConsoleClient
    return app


@pytest.fixture
def add_staff(gateway, monkeypatch):
    """add_staff("second", "approver"), or add_staff("auditor") for one named after their role."""
    from toolbooth.identity import passwords, staff

    monkeypatch.setattr(passwords, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))

    def add(name, role=None):
        with gateway.store.read() as session:
            known = staff.find(session, name)
        role = staff.StaffRole(role or (known.role if known else name))
        return known or staff.add_staff(gateway.store, gateway.log, name, role, PASSWORD, "test")

    return add


@pytest.fixture
def signed_in(app, add_staff):
    """signed_in("second", "approver") gives a new client with a session of its own."""

    def client_for(name, role=None):
        add_staff(name, role)
        client = app.test_client()
        assert client.sign_in(name).status_code == 302
        return client

    return client_for


@pytest.fixture
def admin(signed_in):
    return signed_in("admin")


@pytest.fixture
def approver(signed_in):
    return signed_in("approver")


@pytest.fixture
def auditor(signed_in):
    return signed_in("auditor")


@pytest.fixture
def stranger(app):
    return app.test_client()


@pytest.fixture
def staff_log(gateway):
    """Gives (reason, who) for each sign-in and change so far, oldest first."""
    return lambda: [(each.reason, each.staff) for each in logged(gateway.store)]
