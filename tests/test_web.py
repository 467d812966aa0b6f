import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from sqlalchemy import text

from tests.support.browser import serving
from tests.support.console import PASSWORD, text_of
from tests.support.programs import free_port, listening, need, wait_for
from toolbooth.identity import sessions

ROOT = Path(__file__).parent.parent
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port};
    location /a/b/ {{ proxy_pass {target}; proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for; }}
  }}
}}
"""


def links_in(page):
    return set(re.findall(r'(?:href|src|action|data-live)="(/[^"]*)"', page))


def test_pages_carry_a_strict_policy_and_are_never_stored(admin, stranger):
    for answer in (admin.get("/profile"), stranger.get("/sign-in"), stranger.get("/nothing")):
        policy = answer.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
        assert answer.headers["Cache-Control"] == "no-store"


def test_static_files_are_kept_for_good_under_a_url_that_names_their_content(stranger):
    assets = [url for url in links_in(stranger.get("/sign-in").text) if url.startswith("/static/")]
    assert len(assets) == 5
    for url in assets:
        with stranger.get(url) as answer:
            assert (answer.status_code, answer.cache_control.max_age) == (200, 365 * 86400)
            assert "?v=" in url


@pytest.mark.parametrize("path", ["/api/v1/nothing", "/api/v1/catalog", "/mcp"])
def test_programs_get_json_errors_and_none_of_the_consoles_work(admin, path):
    answer = admin.post(path, json={})
    assert answer.json["error"].keys() >= {"code", "message"}
    assert "Cookie" not in answer.vary
    assert not {"Set-Cookie", "Content-Security-Policy"} & set(answer.headers.keys())


def test_people_get_a_page_for_every_error(admin):
    assert "There is nothing at this address" in text_of(admin.get("/nothing"))
    assert "No member of staff is called '<b>'" in text_of(admin.get("/staff/<b>"))
    assert "POST" in admin.get("/sign-out").headers["Allow"]


def test_a_fault_shows_no_details(app, stranger):
    app.testing = False
    app.add_url_rule("/fault", "fault", lambda: {}["a private detail"])
    answer = stranger.get("/fault")
    assert answer.status_code == 500
    assert "private detail" not in answer.text
    assert "Something went wrong" in answer.text


def test_a_database_that_cannot_be_read_gives_a_page_that_says_so(gateway, admin):
    if not gateway.store.database.is_sqlite:
        pytest.skip("PostgreSQL does not report a missing table as an outage")
    with gateway.store.write() as session:
        session.execute(text("DROP TABLE staff_sessions"))
    answer = admin.get("/profile")
    assert answer.status_code == 503
    assert "The database cannot be used just now" in text_of(answer)


@pytest.mark.settings(max_request_size="10KiB", max_description_size="100KiB")
def test_only_an_admin_may_send_more_than_the_request_limit(admin, auditor, stranger):
    def upload(client, path, size):
        return client.submit(
            path, {"expires": "1d", "filler": "x" * size}, content_type="multipart/form-data"
        )

    assert upload(admin, "/profile", 100 * 1024).status_code == 200
    assert "TOOLBOOTH_MAX_DESCRIPTION_SIZE" in text_of(upload(admin, "/profile", 120_000))
    assert "TOOLBOOTH_MAX_REQUEST_SIZE" in text_of(upload(auditor, "/profile", 20_000))
    assert upload(stranger, "/sign-in", 20_000).status_code == 413


def test_a_file_or_json_in_place_of_text_is_refused(stranger):
    assert stranger.submit("/sign-in", {"name": (io.BytesIO(b"x"), "x"), "password": "x"}).status_code == 400
    headers = {"X-CSRFToken": stranger.csrf_token()}
    assert stranger.post("/sign-in", json={"name": 1, "password": 1}, headers=headers).status_code == 400


def test_a_host_that_is_no_name_is_a_bad_request(app):
    client = app.test_client(use_cookies=False)
    assert client.get("/sign-in", environ_overrides={"HTTP_HOST": "a..b"}).status_code == 400


def test_other_applications_cookies_are_ignored(app):
    headers = {"Cookie": "remember_token=1|é; toolbooth=é.a.b; toolbooth_browser=é.é"}
    assert app.test_client(use_cookies=False).get("/staff", headers=headers).status_code == 302


@pytest.mark.settings(public_url="https://booth.invalid/a/b/")
def test_cookies_are_secure_and_stay_under_the_prefix(stranger, add_staff):
    add_staff("admin")
    token = re.search(r'name="csrf_token" value="([^"]+)"', stranger.get("/a/b/sign-in").text)[1]
    form = {"name": "admin", "password": PASSWORD, "csrf_token": token}
    answer = stranger.post("/a/b/sign-in?next=/elsewhere", data=form)
    assert answer.location == "/a/b/"
    cookies = answer.headers.getlist("Set-Cookie")
    assert len(cookies) == 2
    for cookie in cookies:
        assert {"Secure", "HttpOnly", "Path=/a/b", "SameSite=Lax"} <= set(cookie.split("; "))


@pytest.mark.parametrize(
    ("address", "secure"),
    [("127.0.0.1", False), pytest.param("192.0.2.2", True, marks=pytest.mark.settings(proxies=1))],
)
def test_forwarding_headers_count_only_behind_a_declared_proxy(gateway, stranger, add_staff, address, secure):
    headers = {"X-Forwarded-For": "192.0.2.1, 192.0.2.2", "X-Forwarded-Proto": "https"}
    stranger.sign_in(add_staff("admin").name, headers=headers)
    assert sessions.sessions_of(gateway.store, "admin")[0].address == address
    assert stranger.get_cookie("toolbooth").secure == secure


@pytest.fixture(params=["", "/"], ids=["passing the prefix on", "stripping it"])
def nginx(request, app, tmp_path):
    program, port = need("nginx"), free_port()
    with serving(app) as url:
        (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, target=url + request.param))
        with subprocess.Popen([program, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as process:
            try:
                wait_for(lambda: listening(port))
                yield f"http://127.0.0.1:{port}"
            finally:
                process.terminate()


@pytest.mark.settings(public_url="http://127.0.0.1/a/b", proxies=1)
def test_behind_nginx_every_link_redirect_and_asset_keeps_the_prefix(nginx, add_staff):
    add_staff("admin")
    with requests.Session() as browser:
        form = browser.get(f"{nginx}/a/b/staff")
        token = re.search(r'name="csrf_token" value="([^"]+)"', form.text)[1]
        page = browser.post(form.url, {"name": "admin", "password": PASSWORD, "csrf_token": token})
        assert page.url == f"{nginx}/a/b/staff"
        for first in links_in(page.text) - {"/a/b/sign-out"}:
            answer = browser.get(nginx + first)
            assert answer.status_code == 200, first
            if answer.headers["Content-Type"].startswith("text/html"):
                assert [url for url in links_in(answer.text) if not url.startswith("/a/b/")] == []


FORKING_SERVER = """
import os, threading
from wsgi import app

assert threading.active_count() == 1
if child := os.fork():
    raise SystemExit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
print(app.test_client().get("/sign-in").status_code, threading.active_count() > 1)
"""


def test_a_server_that_forks_after_import_gets_a_running_gateway_and_prints_the_setup_link(environment):
    command = [sys.executable, "-c", FORKING_SERVER]
    variables = {"PATH": os.environ["PATH"], **environment}
    done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, "200 True\n"), done.stderr
    assert len(re.findall(r"/setup/\w{48}", done.stderr)) == 1
