"""ContextForge with its audit on, and otherwise at its fastest."""

import secrets
import shutil
import sqlite3
import sys
from contextlib import AbstractContextManager, closing
from hashlib import sha256
from pathlib import Path

import click
from msgspec import json
from requests.utils import DEFAULT_CA_BUNDLE_PATH

from .contenders import PEERS, Contender, peer_python
from .processes import SERVER_CORE, Process, free_port, run, running
from .traffic import Agent, client
from .workload import OPERATIONS, RESOURCES, Json, Operation

_ADMIN = "admin@example.com"
_IMPORTED_URL = "http://127.0.0.1:1/api"  # Never called: each run puts its own upstream's address in.
_SECRETS = (
    "JWT_SECRET_KEY AUTH_ENCRYPTION_SECRET BASIC_AUTH_PASSWORD PLATFORM_ADMIN_PASSWORD DEFAULT_USER_PASSWORD"
)
_SETTINGS = {
    # Its audit trail holds changes only. A call leaves a buffered row of metrics, so those stay on too.
    "AUDIT_TRAIL_ENABLED": "true",
    "PLATFORM_ADMIN_EMAIL": _ADMIN,
    # What it needs to take these tools and this load.
    "CONTENT_PATTERN_DETECTION_ENABLED": "false",
    "SSRF_ALLOW_LOCALHOST": "true",
    "RATE_LIMITING_ENABLED": "false",
    "MCP_LIST_PAGE_SIZE": "1000",
    # Nothing leaves this machine. The catalog is of public servers, whose health it would check.
    "OTEL_ENABLE_OBSERVABILITY": "false",
    "MCPGATEWAY_CATALOG_ENABLED": "false",
    "MCPGATEWAY_CATALOG_AUTO_HEALTH_CHECK": "false",
    # Speed.
    "CACHE_TYPE": "memory",
    "COMPRESSION_ENABLED": "false",
    "DISABLE_ACCESS_LOG": "true",
    "METRICS_AGGREGATION_ENABLED": "false",
    "LLMCHAT_ENABLED": "false",
    "MCPGATEWAY_A2A_ENABLED": "false",
}
_UVICORN = "-m uvicorn mcpgateway.main:app --host 127.0.0.1 --loop uvloop --http httptools --no-access-log"


def contextforge(folder: Path, url: str) -> Contender:
    python = peer_python("contextforge", "mcp-contextforge-gateway==1.1.*", "python3.12")
    database = folder / "contextforge.db"
    environment = _SETTINGS | {name: f"Aa1!{secrets.token_urlsafe(40)}" for name in _SECRETS.split()}
    environment |= {"DATABASE_URL": f"sqlite:///{database}", "SSL_CERT_FILE": str(_one_certificate(folder))}
    command = [str(python), "-m", "mcpgateway.utils.create_jwt_token", "--username", _ADMIN, "--admin"]
    token = run(command, environment).output.split()[-1]

    def serve() -> AbstractContextManager[Process]:
        port = free_port()
        return running([python, *_UVICORN.split(), "--port", str(port)], environment, port, SERVER_CORE)

    tools = [_tool(operation) for operation in OPERATIONS]
    kept = PEERS / "contextforge" / f"imported-{sha256(json.encode(tools)).hexdigest()[:12]}.db"
    if kept.exists():
        shutil.copy(kept, database)
    else:
        with serve() as server:
            _import(server, token, tools)
        _execute(database, "VACUUM INTO ?", str(kept))
    _execute(database, "UPDATE tools SET url = replace(url, ?, ?)", _IMPORTED_URL, url)
    names = {f"{resource}_get".replace("_", "-"): resource for resource in RESOURCES}
    # In the stateless revision it lists every tool for each call, which costs several times the call.
    return Contender("ContextForge", serve, Agent(names, token, version="2025-11-25", mcp_path="/mcp/"))


def _tool(operation: Operation) -> Json:
    return {
        "name": operation.name,
        "description": operation.description,
        "integration_type": "REST",
        "request_type": operation.method.upper(),
        "url": _IMPORTED_URL + operation.path,
        "input_schema": operation.input_schema,
    }


def _import(server: Process, token: str, tools: list[Json]) -> None:
    with client(token) as session, click.progressbar(tools, label="  Importing", file=sys.stderr) as bar:
        for tool in bar:
            answer = session.post(f"{server.url}/tools", json={"tool": tool}, timeout=60)
            if not answer.ok:
                raise click.ClickException(f"ContextForge refused {tool['name']}: {answer.text[:600]}")


def _execute(database: Path, statement: str, *values: str) -> None:
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.execute(statement, values)


def _one_certificate(folder: Path) -> Path:
    """It reads the whole CA bundle again for each call, even a call without TLS."""
    first, end, _ = Path(DEFAULT_CA_BUNDLE_PATH).read_text().partition("-----END CERTIFICATE-----\n")
    (folder / "ca.pem").write_text(first + end)
    return folder / "ca.pem"
