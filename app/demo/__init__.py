"""A sample shop behind a throwaway installation."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

import urllib3

from ..errors import ToolboothError
from ..gateway.gateway import Gateway
from ..server import free_address
from ..settings import Settings
from . import shop, story
from .installation import add_staff, make_keys, write_history

_HOST = "127.0.0.1"


def run(port: int) -> None:
    free_address(_HOST, port)
    # A signal is only noted. Raised in the midst of a step, it could be swallowed or cut the clean-up short.
    signals: list[int] = []
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: signals.append(number))
    with TemporaryDirectory(prefix="toolbooth-demo-") as home:
        _run_in(Path(home), port, signals)


def _run_in(home: Path, port: int, signals: list[int]) -> None:
    url, shop_token, log = f"http://{_HOST}:{port}", secrets.token_urlsafe(), home / "server.log"
    own = {"TOOLBOOTH_HOME": str(home), "TOOLBOOTH_CONFIRMATION_LIFE": "7d"}
    with (
        closing(Gateway(Settings.from_environment(own))) as gateway,
        shop.serving(_HOST, shop_token) as shop_url,
        _server(own, port, log) as server,
    ):
        policy = _copy_files(home, shop_url)
        with ThreadPoolExecutor() as aside:  # Hashing passwords and reading the sources both take a while.
            staff = aside.submit(add_staff, gateway)
            write_history(gateway, policy, {"SHOP_TOKEN": shop_token})
        passwords, keys = staff.result(), make_keys(gateway)
        _wait(lambda: bool(signals) or _is_ready(url), server, log)
        if not signals:
            story.play(url, keys)
            print(_welcome(url, passwords, keys["helpdesk"], policy, log), flush=True)
            story.track_a_parcel(url, keys)
            _wait(lambda: bool(signals), server, log)


def _copy_files(home: Path, shop_url: str) -> Path:
    """Into the home, where they may be edited. The shop's token stays a placeholder, as a secret should."""
    folder = home / "policy"
    shutil.copytree(
        Path(__file__).with_name("files"),
        folder,
        ignore=shutil.ignore_patterns("__pycache__"),
        copy_function=shutil.copyfile,
    )
    policy, python = folder / "policy.yaml", json.dumps(sys.executable)[1:-1]
    policy.write_text(Template(policy.read_text()).safe_substitute(SHOP_URL=shop_url, PYTHON=python))
    return policy


@contextmanager
def _server(own: dict[str, str], port: int, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """A process of its own, because Granian forks and the shop runs on threads."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("TOOLBOOTH_")}
    command = [sys.executable, "-P", "-m", "toolbooth", "serve", "--host", _HOST, "--port", str(port)]
    with log.open("wb") as errors:
        server = subprocess.Popen(command, env=others | own, stderr=errors, start_new_session=True)
    try:
        yield server
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _wait(until: Callable[[], bool], server: subprocess.Popen[bytes], log: Path) -> None:
    while not until():
        if (status := server.poll()) is not None:
            said = log.read_text(errors="replace")[-4000:]
            raise ToolboothError(f"The server stopped with status {status}.\n{said}")
        time.sleep(0.1)


def _is_ready(url: str) -> bool:
    with suppress(urllib3.exceptions.HTTPError):
        return urllib3.request("GET", f"{url}/readyz", retries=False).status == 200
    return False


def _welcome(url: str, passwords: dict[str, str], key: str, policy: Path, log: Path) -> str:
    sign_ins = "\n".join(f"  {name:<10}{password}" for name, password in passwords.items())
    call = '{"arguments": {"id": 1001}}'
    return f"""
The demo is ready at {url}

Sign in with one of these names and its password:

{sign_ins}

Call a tool as the helpdesk agent:

  curl {url}/api/v1/tools/shop.orders.get -H 'Authorization: Bearer {key}' -d '{call}'

The same key works for MCP clients at {url}/mcp
The policy is {policy}
The server writes to {log}
Ctrl-C stops the demo and deletes its data."""
