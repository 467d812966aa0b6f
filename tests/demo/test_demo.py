"""`toolbooth demo` as its user runs it."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

from tests.support.programs import free_port, listening, need, wait_for

TOOLBOOTH = [sys.executable, "-m", "toolbooth"]


@contextmanager
def started(folder, port):
    """In an environment that names a real installation, and holds a setting that is not valid."""
    real = {"HOME": folder / "real", "DATABASE_URL": f"sqlite:///{folder}/real.db", "PROXIES": "many"}
    environment = os.environ | {f"TOOLBOOTH_{name}": str(value) for name, value in real.items()}
    with subprocess.Popen(
        [*TOOLBOOTH, "demo", "--port", str(port)],
        env=environment | {"TMPDIR": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def welcome_of(process):
    text = ""
    while "Ctrl-C" not in text:
        text += process.stdout.readline() or pytest.fail(process.stderr.read())
    return text


@pytest.fixture(scope="module")
def welcome(tmp_path_factory):
    with started(tmp_path_factory.mktemp("demo"), free_port()) as process:
        yield welcome_of(process)


def command(welcome, *words):
    folder = Path(re.search(r"The policy is (.+)/policy.yaml", welcome)[1])
    environment = {"TOOLBOOTH_HOME": ".."}
    return subprocess.check_output([*TOOLBOOTH, *words], cwd=folder, env=environment, text=True).strip()


def url_of(welcome):
    return re.search(r"ready at (\S+)", welcome)[1]


def test_the_curl_line_works(welcome):
    need("curl")
    answer = subprocess.run(re.search("curl .*", welcome)[0], shell=True, capture_output=True, check=True)
    assert json.loads(answer.stdout)["result"]["id"] == 1001


@pytest.mark.parametrize("name", ["admin", "approver", "auditor"])
def test_each_sign_in_works(welcome, name):
    with requests.Session() as browser:
        page = browser.get(f"{url_of(welcome)}/sign-in")
        form = {"name": name, "password": re.search(rf"  {name} +(\S+)", welcome)[1]}
        form["csrf_token"] = re.search(r'name="csrf_token" value="([^"]+)"', page.text)[1]
        assert "Sign out" in browser.post(page.url, form).text


def test_it_opens_with_every_kind_of_source_and_outcome_and_with_writes_waiting(welcome):
    headers = {"Authorization": f"Bearer {command(welcome, 'staff', 'token', 'admin')}"}

    def get(path):
        return requests.get(f"{url_of(welcome)}/api/v1{path}", headers=headers).json()

    states = Counter(each["state"] for each in get("/confirmations")["confirmations"])
    assert states == {"pending": 5, "done": 2, "rejected": 1}
    wait_for(lambda: get("/log?tool=carrier.track_parcel")["entries"])
    log = command(welcome, "log", "export")
    calls = [entry for line in log.splitlines() if (entry := json.loads(line))["kind"] == "call"]
    assert {entry["outcome"] for entry in calls} == {"ok", "refused", "error", "held", "started"}
    assert {entry["tool"].split(".")[0] for entry in calls if entry["outcome"] == "ok"} >= {
        *("shop", "tickets", "pricing", "carrier")
    }
    assert set(re.findall(r"kind: (\w+)", command(welcome, "export"))) == {
        "openapi",
        "manifest",
        "python",
        "mcp",
    }


def test_the_shop_wants_its_token_and_honours_if_match():
    from toolbooth.demo.shop import serving

    with serving("127.0.0.1", "token") as url:
        order, headers = f"{url}/api/orders/1001", {"Authorization": "Bearer token"}
        assert requests.get(order).status_code == 401
        headers["If-Match"] = requests.get(order, headers=headers).headers["ETag"]
        changes = [requests.patch(order, json={"discount": each}, headers=headers) for each in (1, 2)]
        assert [each.status_code for each in changes] == [200, 412]


def test_agents_get_no_personal_fields(welcome):
    headers = {"Authorization": re.search(r"Bearer \w[\w-]+", welcome)[0]}
    url = f"{url_of(welcome)}/api/v1/tools/shop.customers.get"
    customer = requests.post(url, json={"arguments": {"id": 1}}, headers=headers).json()["result"]
    assert "credit_limit" in customer and "contact_email" not in customer


def test_the_policy_file_applies_again_as_its_comment_says(welcome):
    before = command(welcome, "export")
    policy = Path(re.search(r"The policy is (.+)", welcome)[1])
    line = re.search(r"# +(TOOLBOOTH_HOME=.*)", policy.read_text())[1]
    subprocess.run(line, shell=True, cwd=policy.parent, env={}, check=True)
    assert command(welcome, "export") == before


def processes_under(folder):
    """The server and its worker have the folder in their environment, and the MCP server runs in it."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            traces = (process / "environ").read_bytes() + bytes((process / "cwd").readlink())
        except OSError:
            continue
        found += [process.name] * (bytes(folder) in traces)
    return found


@pytest.mark.parametrize(
    ("ending", "ready"), [(signal.SIGINT, True), (signal.SIGTERM, True), (signal.SIGHUP, False)]
)
def test_it_leaves_nothing_behind_and_touches_no_real_installation(tmp_path, ending, ready):
    with started(tmp_path, port := free_port()) as process:
        welcome_of(process) if ready else wait_for(lambda: any(tmp_path.glob("*/policy")))
        process.send_signal(ending)
        assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == 0
    assert (list(tmp_path.iterdir()), processes_under(tmp_path), listening(port)) == ([], [], False)


def test_a_port_in_use_is_named_and_nothing_is_sent_to_it(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        started(tmp_path, taken.getsockname()[1]) as process,
    ):
        out, errors = process.communicate(timeout=30)
        assert (process.returncode, out) == (1, "") and f"port {taken.getsockname()[1]}" in errors
        taken.setblocking(False)
        with pytest.raises(BlockingIOError):
            taken.accept()
