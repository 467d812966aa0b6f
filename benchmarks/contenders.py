"""The servers that are compared, each made ready to start."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import click

from .installation import Installation, get_tools, open_policy
from .processes import SERVER_CORE, Process, free_port, running
from .traffic import Agent
from .workload import Json

PEERS = Path(__file__).with_name(".peers")
FASTMCP_SETTINGS = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"}


@dataclass(frozen=True)
class Contender:
    name: str
    serve: Callable[[], AbstractContextManager[Process]]
    agent: Agent
    logged_calls: Callable[[], int] | None = None


def toolbooth(installation: Installation, source: Json) -> Contender:
    installation.apply(open_policy({"office": source}))
    agent = Agent(get_tools("office_"), installation.run("key", "create", "bench").output)
    return Contender("Toolbooth", installation.serve, agent, installation.logged_calls)


def fastmcp(job: str, *arguments: str | Path) -> Contender:
    command = fastmcp_command(job)

    def serve() -> AbstractContextManager[Process]:
        port = free_port()
        return running([*command, str(port), *arguments], FASTMCP_SETTINGS, port, SERVER_CORE)

    return Contender("FastMCP", serve, Agent(get_tools("")))


def fastmcp_command(job: str) -> list[str | Path]:
    return [peer_python("fastmcp", "fastmcp==4.2.*", sys.executable), "-m", "benchmarks.fastmcp_server", job]


def peer_python(name: str, requirement: str, python: str) -> Path:
    """The interpreter of the peer's own environment, which is made on first use."""
    folder = PEERS / name
    if not (folder / "installed").exists():
        click.echo(f"Installing {requirement} into {folder}", err=True)
        install = [f"{folder}/bin/python", "-m", "pip", "install", "-q", requirement, "uvloop", "httptools"]
        try:
            subprocess.run([python, "-m", "venv", "--clear", folder], check=True)
            subprocess.run(install, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise click.ClickException(f"{requirement} could not be installed: {error}") from None
        (folder / "installed").touch()
    return folder / "bin/python"
