"""The console in a real browser: the system's Chromium against a server on loopback."""

import threading
from contextlib import contextmanager

import pytest
from werkzeug.serving import WSGIRequestHandler, make_server

from tests.support.console import PASSWORD
from tests.support.programs import need

PHONE = {"width": 390, "height": 844}
LAPTOP = {"width": 1366, "height": 850}


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@contextmanager
def serving(app, port=0):
    server = make_server("127.0.0.1", port, app, threaded=True, request_handler=_Quiet)
    thread = threading.Thread(target=server.serve_forever, args=(0.02,))
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()


@pytest.fixture
def live_url(app):
    with serving(app) as url:
        yield url


@pytest.fixture(scope="module")
def chromium():
    """Per module, because while Playwright runs, no other test can start an event loop in this thread."""
    from playwright.sync_api import sync_playwright

    program = need("chromium")
    offline = [
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=offline)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium, live_url):
    """Takes paths: page.goto("/roles"). A script error, CSP violation or missing asset fails the test."""
    context = chromium.new_context(base_url=live_url, viewport=LAPTOP)
    context.set_default_timeout(15_000)
    page, faults = context.new_page(), []

    def note(message):
        refused_page = "Failed to load resource" in message.text and "/static/" not in message.location["url"]
        if message.type == "error" and not refused_page:
            faults.append(message.text)

    page.on("console", note)
    page.on("pageerror", lambda error: faults.append(str(error)))
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def page_as(page, add_staff):
    """page_as("admin") gives the page, signed in."""

    def sign_in(name, role=None):
        add_staff(name, role)
        page.context.clear_cookies()
        page.goto("/sign-in")
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_selector(".sidebar")
        return page

    return sign_in


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def assert_accessible(page):
    """The page passes axe in light and in dark."""
    from axe_playwright_python.sync_playwright import Axe

    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        results = Axe().run(page)
        assert results.violations_count == 0, f"{page.url} in {scheme}:\n{results.generate_report()}"
