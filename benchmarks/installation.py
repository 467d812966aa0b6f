"""Toolbooth, set up and run through its own commands."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec import json

from .processes import SERVER_CORE, Finished, Process, free_port, run, running
from .workload import OPERATIONS, RESOURCES, Json, description

PROGRAM = Path(sys.executable).with_name("toolbooth")
_LIMITS = {"TOOLBOOTH_CALLS_PER_MINUTE": "100000000", "TOOLBOOTH_MAX_CALLS_IN_FLIGHT": "256"}


@dataclass(frozen=True)
class Installation:
    folder: Path
    database_url: str = ""

    @property
    def environment(self) -> dict[str, str]:
        return _LIMITS | {"TOOLBOOTH_HOME": str(self.folder), "TOOLBOOTH_DATABASE_URL": self.database_url}

    def run(self, *arguments: str | Path, typed: str = "") -> Finished:
        return run([PROGRAM, *arguments], self.environment, SERVER_CORE, typed)

    def write(self, name: str, value: Json) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(json.encode(value))
        return self.folder / name

    def apply(self, policy: Json) -> Finished:
        return self.run("apply", self.write("policy.json", policy), "--force")

    def openapi_source(self, url: str) -> Json:
        return {"kind": "openapi", "spec": self.write("api.json", description()).name, "base_url": url}

    @contextmanager
    def serve(self) -> Iterator[Process]:
        port = free_port()
        with running([PROGRAM, "serve", "--port", str(port)], self.environment, port, SERVER_CORE) as process:
            yield process

    def logged_calls(self) -> int:
        """Read beside the running server, so only what it has committed counts."""
        with closing(sqlite3.connect(next(self.folder.glob("*.db")))) as database:
            query = (
                "SELECT count(*) FROM log_entries WHERE agent = 'bench' AND kind = 'call' AND outcome = 'ok'"
            )
            return int(database.execute(query).fetchone()[0])


def open_policy(sources: dict[str, Json]) -> Json:
    """The agent `bench` may use every tool of these sources, so its catalog is as long as a peer's."""
    writes = [
        f"{name}.{operation.resource}.{operation.action}"
        for name, source in sources.items()
        for operation in OPERATIONS
        if source["kind"] == "openapi" and operation.body
    ]
    return {
        "sources": sources,
        "tools": {name: {"enabled": True} for name in writes},
        "roles": {"everything": {"allowed_tools": ["*"]}},
        "agents": {"bench": {"role": "everything"}},
    }


def get_tools(*prefixes: str) -> dict[str, str]:
    return {f"{prefix}{resource}_get": resource for prefix in prefixes for resource in RESOURCES}
