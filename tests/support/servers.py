"""The real `toolbooth` command and its server, as processes of their own on the test's `environment`."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import urllib3
from flask import Response

from tests.support.programs import free_port, listening, wait_for
from tests.support.shop import ApiClient

TOOLBOOTH = str(Path(sys.executable).with_name("toolbooth"))


def process_variables(environment, **settings):
    """No TOOLBOOTH_ variable of whoever runs the tests gets through, so none reaches their installation."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TOOLBOOTH_")}
    return inherited | environment | {f"TOOLBOOTH_{name.upper()}": str(v) for name, v in settings.items()}


class Server:
    """A process group that answers on a loopback port. `{port}` in the command stands for that port."""

    def __init__(self, command, variables, folder, port=None):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._output = folder / f"server-{self.port}.log"
        with self._output.open("w") as output:
            self.process = subprocess.Popen(
                [str(word).replace("{port}", str(self.port)) for word in command],
                env=variables,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._output.read_text()

    @property
    def records(self):
        """The process log, parsed."""
        return [json.loads(line) for line in self.output.splitlines() if line.startswith("{")]

    def wait_until_ready(self, workers=0):
        def ready():
            assert self.process.poll() is None, self.output
            started = sum(record["message"] == "The worker is ready." for record in self.records)
            return started >= workers and listening(self.port)

        wait_for(ready, 120)
        return self

    def client(self, token="", headers=None):
        return RemoteClient(self.url, token, headers)

    def stop(self):
        """As a service manager does. Gives the exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        """kill -9, workers included."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class _Answer(Response):
    @property
    def text(self):
        return self.get_data(as_text=True)


class RemoteClient(ApiClient):
    """Each request has a connection of its own, so any worker may get it."""

    def __init__(self, url, token, headers=None):
        super().__init__(None, token, headers)
        self.url = url

    def request(self, method, path, json=None, headers=None):
        outside = path in ("/mcp", "/metrics", "/healthz", "/readyz")
        url, headers = self.url + (path if outside else f"/api/v1{path}"), self.headers | (headers or {})
        with urllib3.PoolManager(retries=False, timeout=60) as pool:
            answer = pool.request(method, url, json=json, headers=headers | {"Connection": "close"})
        return _Answer(answer.data, answer.status, list(answer.headers.items()))


@pytest.fixture
def toolbooth(environment):
    """toolbooth("key", "create", "bot") gives the finished process. Keywords are settings."""

    def run(*words, check=True, input="", **settings):
        command, variables = [TOOLBOOTH, *map(str, words)], process_variables(environment, **settings)
        done = subprocess.run(
            command, env=variables, input=input, capture_output=True, text=True, timeout=300
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == 0 or not check, done.stderr
        return done

    return run


@pytest.fixture
def launch(environment, tmp_path):
    """launch(TOOLBOOTH, "demo", "--port", "{port}") starts a Server, which is killed after the test."""
    servers = []

    def start(*command, port=None, **settings):
        servers.append(Server(command, process_variables(environment, **settings), tmp_path, port))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def serve(launch):
    """serve(workers=2) gives a running `toolbooth serve`. Call it again for a replica."""

    def start(workers=1, **options):
        server = launch(TOOLBOOTH, "serve", "--port", "{port}", "--workers", workers, **options)
        return server.wait_until_ready(workers)

    return start
