"""Outside programs that some tests need. Where one is absent the test skips, except in CI."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest

# Debian keeps PostgreSQL's server programs and nginx off most users' PATH.
_SEARCH = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]


def missing(what):
    if os.environ.get("TOOLBOOTH_TEST_STRICT"):
        pytest.fail(f"{what}, and TOOLBOOTH_TEST_STRICT allows no skipping")
    pytest.skip(what)


def need(program):
    return shutil.which(program, path=os.pathsep.join(_SEARCH)) or missing(f"{program} is not installed")


def need_folder(variable):
    return Path(os.environ.get(variable) or missing(f"{variable} does not name a folder"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=30):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
