"""A sample shop behind a throwaway installation."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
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
_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

_WELCOME = """
The demo is ready at {url}

{sign_ins}

Call a tool as the helpdesk agent:

  curl {url}/api/v1/tools/shop.orders.get -H 'Authorization: Bearer {key}' -d '{{"arguments": {{"id": 1001}}}}'

The same key works at {url}/mcp. The policy is {policy}.
Ctrl-C stops the demo and deletes its data.
"""


def run(port: int) -> None:
    free_address(_HOST, port)
    for ending in _ENDINGS:
        signal.signal(ending, _stop)
    with suppress(KeyboardInterrupt), TemporaryDirectory(prefix="toolbooth-demo-") as home:
        _run_in(Path(home), port)


def _stop(*_: object) -> None:
    for ending in _ENDINGS:  # A second signal must not cut the cleaning up short.
        signal.signal(ending, signal.SIG_IGN)
    raise KeyboardInterrupt


def _run_in(home: Path, port: int) -> None:
    url, shop_token = f"http://{_HOST}:{port}", secrets.token_urlsafe()
    own = {"TOOLBOOTH_HOME": str(home), "TOOLBOOTH_CONFIRMATION_LIFE": "7d"}
    with closing(Gateway(Settings.from_environment(own))) as gateway:
        passwords = add_staff(gateway)
        with shop.serving(_HOST, shop_token) as shop_url, _server(own, port) as server:
            policy = _copy_files(home, shop_url)
            write_history(gateway, policy, {"SHOP_TOKEN": shop_token})
            keys = make_keys(gateway)
            _wait_until_ready(server, url)
            story.play(url, keys)
            sign_ins = "\n".join(f"  {name:<10}{password}" for name, password in passwords.items())
            print(
                _WELCOME.format(url=url, sign_ins=sign_ins, key=keys["helpdesk"], policy=policy), flush=True
            )
            raise ToolboothError(f"The server stopped with status {server.wait()}.")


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
def _server(own: dict[str, str], port: int) -> Iterator[subprocess.Popen[bytes]]:
    """A process of its own, because Granian forks and the shop runs on threads."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("TOOLBOOTH_")}
    command = [sys.executable, "-P", "-m", "toolbooth", "serve", "--host", _HOST, "--port", str(port)]
    server = subprocess.Popen(command, env=others | own, start_new_session=True)
    try:
        yield server
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _wait_until_ready(server: subprocess.Popen[bytes], url: str) -> None:
    while server.poll() is None:
        with suppress(urllib3.exceptions.HTTPError):
            if urllib3.request("GET", f"{url}/readyz", retries=False, timeout=5).status == 200:
                return
        time.sleep(0.05)
    raise ToolboothError(f"The server stopped with status {server.returncode}.")
