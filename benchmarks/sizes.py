"""A small installation and a large one, with the same shape."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

import click

from .installation import Installation, get_tools, open_policy
from .processes import run
from .traffic import Agent
from .workload import RESOURCES, Json


@dataclass(frozen=True)
class Size:
    source_count: int  # Of 1,000 tools each.
    roles: int  # And as many agents.
    user_count: int
    entries: int
    revisions: int

    @property
    def sources(self) -> list[str]:
        return [f"office{n}" for n in range(self.source_count)]

    @property
    def users(self) -> list[str]:
        return [f"u-{n}" for n in range(self.user_count)]

    @property
    def agents(self) -> dict[str, str]:
        return {f"agent-{n}": f"role-{n}" for n in range(self.roles)}

    def patterns(self, role: str) -> list[str]:
        """role-0 is the worst case: it has every tool, and the log gives it the most calls."""
        number = int(role.removeprefix("role-"))
        source = self.sources[number % self.source_count]
        return [f"{source}.{resource}.*" for resource in RESOURCES[number::13]] if number else ["*"]

    def policy(self, source: Json) -> Json:
        policy = open_policy(dict.fromkeys(self.sources, source))
        policy["roles"] |= {role: {"allowed_tools": self.patterns(role)} for role in self.agents.values()}
        policy["agents"] |= {agent: {"role": role} for agent, role in self.agents.items()}
        permissions = [f"{source}.*" for source in self.sources]
        # Users differ, so that a cache shared by users with equal permissions cannot flatter the result.
        policy["users"] = {
            user: {"permissions": [*permissions, f"team{n % 1000}.view"]} for n, user in enumerate(self.users)
        }
        return policy

    def delegate(self, installation: Installation) -> Agent:
        key = installation.run("key", "create", "bench", "--delegate").output
        return Agent(get_tools(*(f"{source}_" for source in self.sources)), key, self.users)


SIZES = {"small": Size(1, 10, 100, 10_000, 30), "large": Size(10, 100, 100_000, 1_000_000, 1000)}

keep_option = click.option(
    "--keep",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Keep the small and the large installation in this folder, or use those in it.",
)


@contextmanager
def installed(name: str, url: str, parent: Path, keep: bool, server: str = "") -> Iterator[Installation]:
    """With the URL of a PostgreSQL `server`, it lives in a database of its own there."""
    folder = parent / f"{name}-{'postgresql' if server else 'sqlite'}"
    database = f"toolbooth_benchmark_{sha256(bytes(folder)).hexdigest()[:12]}"
    address = urlsplit(server)._replace(path=f"/{database}")
    installation = Installation(folder, address.geturl() if server else "")
    try:
        if (folder / "seeded").exists():
            installation.apply(
                SIZES[name].policy(installation.openapi_source(url))
            )  # The upstream has moved.
        else:
            click.echo(f"  Building the {name} installation", err=True)
            shutil.rmtree(folder, ignore_errors=True)
            _administer(server, f"DROP DATABASE IF EXISTS {database}", f"CREATE DATABASE {database}")
            policy = installation.write("policy.json", SIZES[name].policy(installation.openapi_source(url)))
            run([sys.executable, "-m", "benchmarks.seed", name, policy], installation.environment)
            (folder / "seeded").touch()
        yield installation
    finally:
        if not keep:
            _administer(server, f"DROP DATABASE IF EXISTS {database} WITH (FORCE)")


def _administer(server: str, *statements: str) -> None:
    if not server:
        return
    import psycopg

    try:
        with psycopg.connect(server.replace("+psycopg", "", 1), autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement.encode())
    except psycopg.Error as error:
        raise click.ClickException(f"PostgreSQL refused: {error}") from None
