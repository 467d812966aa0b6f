"""A fresh database for each test: SQLite, or PostgreSQL when TOOLBOOTH_TEST_DATABASE=postgresql."""

import os
import shutil
import subprocess
import tempfile
import uuid

import psycopg
import pytest

from tests.support.programs import free_port, need
from toolbooth.settings import Settings
from toolbooth.store.store import Store


class Postgres:
    """A private PostgreSQL server on loopback."""

    def __init__(self):
        self.pg_ctl, self.port = need("pg_ctl"), free_port()
        self.folder = tempfile.mkdtemp(prefix="toolbooth-pg-")
        self.owner = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self.owner:
            shutil.chown(self.folder, self.owner)
        self.control("init", "-o", "--auth=trust --username=toolbooth --encoding=UTF8 --locale=C --no-sync")
        self.databases = []
        self.start()

    def control(self, *words):
        command = [self.pg_ctl, "-s", "-w", "-D", f"{self.folder}/data", *words]
        subprocess.run(command, check=True, user=self.owner, cwd=self.folder, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off"
        self.control("start", "-l", f"{self.folder}/log", "-o", options)

    def stop(self):
        self.control("stop", "-m", "fast")

    @property
    def url(self):
        return f"postgresql://toolbooth@127.0.0.1:{self.port}"

    def new_database(self):
        self.databases.append(name := f"test_{uuid.uuid4().hex}")
        self._execute(f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"

    def drop_databases(self):
        while self.databases:
            self._execute(f"DROP DATABASE {self.databases.pop()} WITH (FORCE)")

    def _execute(self, sql):
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(sql)


@pytest.fixture(scope="session")
def postgres_server():
    server = Postgres()
    yield server
    server.stop()
    shutil.rmtree(server.folder)


@pytest.fixture
def postgres(postgres_server):
    yield postgres_server
    postgres_server.drop_databases()


@pytest.fixture
def environment(request, tmp_path):
    """The variables of this test's installation. Mark a test with `settings(name=value)` for more."""
    variables = {"TOOLBOOTH_HOME": str(tmp_path / "home")}
    if os.environ.get("TOOLBOOTH_TEST_DATABASE") == "postgresql":
        variables["TOOLBOOTH_DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    for mark in reversed(list(request.node.iter_markers("settings"))):
        variables |= {f"TOOLBOOTH_{name.upper()}": str(value) for name, value in mark.kwargs.items()}
    return variables


@pytest.fixture
def settings(environment):
    return Settings.from_environment(environment)


@pytest.fixture
def store(settings):
    store = Store(settings)
    yield store
    store.close()
