"""An independent OAuth and OpenID provider on loopback: npm's oauth2-mock-server."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import need, need_folder


class MockProvider:
    def __init__(self, process):
        self._process = process
        self.url = json.loads(process.stdout.readline())

    def _ask(self, command, **options):
        print(json.dumps({"command": command, **options}), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def signs_in(self, userinfo=None, **claims):
        """Who the provider takes the next browser for."""
        self._ask("person", claims=claims, userinfo=userinfo)

    def token(self, kid=None, **claims):
        """A signed access token. A claim of None is left out."""
        return self._ask("token", claims=claims, **({"kid": kid} if kid else {}))

    def new_key(self, algorithm="ES256"):
        return self._ask("key", algorithm=algorithm)


@pytest.fixture(scope="session")
def provider():
    command = [need("node"), Path(__file__).with_suffix(".mjs"), need_folder("TOOLBOOTH_TEST_NODE").resolve()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield MockProvider(process)
