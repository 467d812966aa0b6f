import base64
import gzip
import socket
import ssl
import subprocess
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from itertools import count

import pytest

from tests.support import upstream as servers
from tests.support.programs import free_port, need
from tests.support.upstream import DROP
from toolbooth.errors import ToolboothError, UncertainError
from toolbooth.policy.sources import OpenApiConfig
from toolbooth.sources.base import Answer, Context
from toolbooth.sources.http import Request, Upstream, connections
from toolbooth.sources.scrubbing import scrubbed

AGENT = Context(agent="helpdesk")
READ = Request("GET", "/a", is_read=True)
WRITE = Request("POST", "/a", body=b"{}", headers={"content-type": "application/json"})


@pytest.fixture
def connect(upstream, settings):
    made = []

    def make(timeout=5, **config):
        config = OpenApiConfig(kind="openapi", spec="api.json", **{"base_url": upstream.url} | config)
        made.append(Upstream(config, settings, timeout))
        return made[-1]

    yield make
    for each in made:
        each.close()


def failure(client, request=READ, context=AGENT):
    with pytest.raises(ToolboothError) as raised:
        client.send(request, context)
    return raised.value


def raw(*pieces, pause=0):
    def answer(request):
        for piece in pieces:
            request.handler.wfile.write(piece)
            time.sleep(pause)
        return DROP

    return answer


def ports(upstream):
    return [request.handler.client_address[1] for request in upstream.received]


def test_a_request_carries_the_credentials_and_says_whom_it_is_for(connect, upstream):
    client = connect(
        base_url=f"{upstream.url}/my api/",
        query={"key": "a&b"},
        basic_auth={"username": "ann", "password": "pw"},
        user_header="X-User",
        account_header="X-Tenant",
    )
    context = Context("helpdesk", "u-1", "acme", traceparent="00-ab-cd-01", if_match='"v1"')
    client.send(Request("GET", "/a", "q=1", {"x-user": "root"}), context)
    (sent,) = upstream.received
    assert sent.target == "/my%20api/a?q=1&key=a%26b"
    names = ("Authorization", "X-User", "X-Tenant", "traceparent", "If-Match")
    assert [sent.headers.get_all(name) for name in names] == [
        ["Basic YW5uOnB3"],
        ["u-1"],
        ["acme"],
        ["00-ab-cd-01"],
        ['"v1"'],
    ]


def test_a_users_credential_replaces_the_shared_ones_and_a_user_without_one_is_refused(connect, upstream):
    client = connect(
        headers={"X-Api-Key": "shared", "Api-Version": "2"},
        query={"key": "shared"},
        user_credential_header="Authorization",
    )
    client.send(READ, Context("helpdesk", "u-1", user_credential="Bearer own-token"))
    assert failure(client, context=Context("helpdesk", "u-2")).code == "missing_permission"
    (sent,) = upstream.received
    assert (sent.headers["Authorization"], sent.headers["Api-Version"]) == ("Bearer own-token", "2")
    assert "shared" not in f"{sent.target} {sent.headers}"


def test_secrets_are_every_spelling_of_a_credential_and_no_plain_setting(connect):
    headers = {
        "X-Token": "Bearer a/b+c=",
        "Accept": "application/json",
        "X-Team": "ops",
        "Cookie": "sid=0123456789; x=1",
    }
    secrets = connect(headers=headers, basic_auth={"username": "ann", "password": "open sesame"}).secrets()
    encoded = base64.b64encode(b"ann:open sesame").decode()
    assert {
        "Bearer a/b+c=",
        "a/b+c=",
        "a%2Fb%2Bc%3D",
        encoded,
        "open+sesame",
        "0123456789",
    } <= secrets
    assert scrubbed(r"a\/b+c=", secrets) == "[masked]"
    assert not {"application/json", "ops", "ann", "1", ""} & secrets


def test_a_rendered_request_holds_no_credential(connect, upstream):
    client = connect(headers={"X-Api-Key": "hush", "Api-Version": "2"}, query={"key": "hush"})
    lines = [
        f"POST {upstream.url}/a?key=[masked]",
        "Content-Type: application/json",
        "X-Api-Key: [masked]",
        "Api-Version: 2",
        "",
        "{}",
    ]
    assert client.render(WRITE, AGENT).split("\n") == lines
    assert not upstream.received


def test_a_credential_with_a_line_break_is_not_sent(connect, upstream):
    context = Context(agent="helpdesk", user="ann", user_credential="hush\nX-Other: 1")
    error = failure(connect(user_credential_header="X-Key"), context=context)
    assert "x-key" in error.message and "hush" not in error.message and not upstream.received


@pytest.fixture
def oauth(connect, upstream):
    numbers = count(1)
    upstream.answers["POST /token"] = lambda _: {"access_token": f"token-{next(numbers)}", "expires_in": 3600}
    return connect(
        oauth_client={
            "token_url": f"{upstream.url}/token",
            "client_id": "id",
            "client_secret": "hush",
            "scope": "a b",
        }
    )


def test_one_oauth_token_serves_all_threads(oauth, upstream):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda _: oauth.send(READ, AGENT), range(8)))
    grant, *calls = upstream.received
    assert grant.body == b"grant_type=client_credentials&scope=a+b"
    assert {call.headers["Authorization"] for call in calls} == {"Bearer token-1"}
    assert {"token-1", "hush"} <= oauth.secrets()


def test_an_expired_oauth_token_is_renewed(oauth, upstream):
    upstream.answers["POST /token"] = {"access_token": "brief", "expires_in": 0}
    oauth.send(READ, AGENT), oauth.send(READ, AGENT)
    assert [request.path for request in upstream.received] == ["/token", "/a"] * 2


def test_a_rejected_oauth_token_is_renewed_and_only_a_read_is_sent_again(oauth, upstream):
    upstream.otherwise = lambda request: (
        {} if request.headers["Authorization"] == "Bearer token-3" else (401, {})
    )
    assert failure(oauth, WRITE).details["upstream_status"] == 401
    assert oauth.send(READ, AGENT).value == {}
    assert [request.method for request in upstream.received if request.path == "/a"] == ["POST", "GET", "GET"]


@pytest.mark.parametrize(
    "answer", [(401, {"error": "invalid_client", "error_description": "hush"}), DROP, [1]]
)
def test_without_a_token_a_write_has_certainly_not_run(oauth, upstream, answer):
    upstream.answers["POST /token"] = answer
    error = failure(oauth, WRITE)
    assert type(error) is ToolboothError and "OAuth token" in error.message and "hush" not in error.message


@pytest.mark.parametrize(
    ("sent", "answer"),
    [
        ((204, b""), Answer(None, status=204)),
        (
            (200, b"[12345678901234567890, 0.10]", {"ETag": '"1"'}),
            Answer([12345678901234567890, Decimal("0.10")], status=200, etag='"1"'),
        ),
        ((200, b"\xef\xbb\xbf{}", {"Content-Type": "application/hal+json"}), Answer({}, status=200)),
        ((200, gzip.compress(b"[1]"), {"Content-Encoding": "gzip"}), Answer([1], status=200)),
        ((200, b"OK"), Answer("OK", "text", 200)),
        ((200, b"caf\xe9", {"Content-Type": "text/csv; charset=ISO-8859-1"}), Answer("café", "text", 200)),
        (
            (200, b"\x89PNG", {"Content-Type": "image/png"}),
            Answer({"content_type": "image/png", "encoding": "base64", "data": "iVBORw=="}, "binary", 200),
        ),
        (
            raw(
                b"HTTP/1.1 103 Early\r\n\r\n",
                b"HTTP/1.1 200\r\nTransfer-Encoding: chunked\r\n\r\n",
                b"1\r\na\r\n1\r\nb\r\n0\r\n\r\n",
            ),
            Answer("ab", "text", 200),
        ),
        (raw(b'HTTP/1.0 200 OK\n\n{"a": 1}'), Answer({"a": 1}, status=200)),
    ],
)
def test_an_answer_is_passed_on_as_what_it_is(connect, upstream, sent, answer):
    upstream.otherwise = sent
    assert connect().send(READ, AGENT) == answer


def test_an_explanation_stays_out_of_the_message(connect, upstream):
    upstream.otherwise = 422, {"email": "ann@example.com"}
    error = failure(connect())
    assert error.message == "The upstream answered 422."
    assert error.details == {"upstream_status": 422, "said": ['{"email": "ann@example.com"}']}


def test_a_redirect_is_not_followed(connect, upstream):
    upstream.otherwise = 307, b"", {"Location": f"{upstream.url}/b"}
    assert "not followed" in failure(connect()).message and len(upstream.received) == 1


@pytest.mark.parametrize(
    "answer",
    [
        DROP,
        (502, b""),
        (504, b""),
        raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{"),
        raw(b"HTTP/1.1 200 OK\r\nA: b"),
        raw(b"nonsense\r\n"),
        (200, b"x", {"Content-Encoding": "gzip"}),
    ],
)
def test_a_write_that_may_have_arrived_is_uncertain_and_not_sent_again(connect, upstream, answer):
    client = connect()
    client.send(READ, AGENT)
    upstream.otherwise = answer
    assert isinstance(failure(client, WRITE), UncertainError) and len(upstream.writes) == 1


def test_a_refused_connection_is_certain(connect):
    error = failure(connect(base_url=f"http://127.0.0.1:{free_port()}", query={"key": "hush"}), WRITE)
    assert type(error) is ToolboothError and error.message.endswith(
        "could not be reached: Connection refused"
    )


def test_tls_needs_a_trusted_certificate_for_the_very_host(connect, upstream, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=DNS:localhost"
    subprocess.run([need("openssl"), *request.split(), "-keyout", key, "-out", certificate], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    accept = upstream.get_request
    upstream.get_request = lambda: (context.wrap_socket((taken := accept())[0], server_side=True), taken[1])
    named, numbered = (
        connect(base_url=f"https://{host}:{upstream.server_port}") for host in ("localhost", "127.0.0.1")
    )

    assert "self-signed certificate" in failure(named).message
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setattr(connections, "_tls", connections._tls.__wrapped__)
    assert "mismatch" in failure(numbered).message
    assert named.send(READ, AGENT).value == named.send(READ, AGENT).value == {"ok": True}
    assert len(set(ports(upstream))) == 1


def test_a_connection_is_kept_and_its_going_stale_fails_no_read(connect, upstream):
    client, answers = connect(), iter([1, 2, DROP, 3])
    upstream.otherwise = lambda _: next(answers)
    assert [client.send(READ, AGENT).value for _ in range(3)] == [1, 2, 3]
    assert len(set(ports(upstream)[:3])) == 1


def test_a_connection_that_the_server_closed_is_not_used_for_a_write(connect, upstream):
    client = connect()
    client.send(READ, AGENT)
    upstream.received[0].handler.connection.shutdown(socket.SHUT_RDWR)
    assert client.send(WRITE, AGENT).status == 200


@pytest.mark.parametrize(
    "start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n"]
)
def test_the_deadline_covers_an_answer_that_drips(connect, upstream, start):
    upstream.otherwise = raw(start, *[b"1"] * 99, pause=0.03)
    error = failure(connect(timeout=0.2))
    assert isinstance(error, UncertainError) and error.code == "upstream_timeout"


@pytest.mark.settings(max_answer_size=1000)
@pytest.mark.parametrize(
    "answer",
    [
        (200, b"1" * 1001),
        (200, gzip.compress(b"1" * 500_000), {"Content-Encoding": "gzip"}),
        raw(b"HTTP/1.0 200\r\n\r\n" + b"1" * 1001),
    ],
)
def test_an_answer_past_the_limit_is_refused(connect, upstream, answer):
    upstream.otherwise = answer
    error = failure(connect())
    assert isinstance(error, UncertainError) and "TOOLBOOTH_MAX_ANSWER_SIZE" in error.message


def test_only_a_description_on_the_upstreams_origin_is_fetched_with_credentials(opened, upstream):
    credentials = {"headers": {"X-Key": "hush"}, "query": {"key": "hush"}}
    source = opened("shop", kind="openapi", spec="api.json", base_url=upstream.url, **credentials).source
    other = servers.Upstream()
    upstream.answers = {
        "GET /old": (301, b"", {"Location": "/api"}),
        "GET /away": (302, b"", {"Location": other.url}),
    }
    try:
        assert source.read(f"{upstream.url}/old") == source.read(other.url)
        with pytest.raises(ToolboothError, match=r"answered 302\. It redirects to"):
            source.read(f"{upstream.url}/away")
    finally:
        other.stop()
    assert (upstream.received[1].target, upstream.received[1].headers["X-Key"]) == ("/api?key=hush", "hush")
    assert [(request.target, request.headers["X-Key"]) for request in other.received] == [("/", None)]


def test_the_timeout_covers_a_resolver_that_hangs(connect, upstream, monkeypatch):
    answered = threading.Event()
    monkeypatch.setattr(connections, "resolve", lambda host, port: answered.wait() and ["127.0.0.1"])
    error = failure(connect(0.05, base_url=f"http://localhost:{upstream.server_port}"), WRITE)
    answered.set()
    assert (type(error), error.code, upstream.received) == (ToolboothError, "upstream_timeout", [])


def test_an_answer_compressed_in_a_way_not_asked_for_is_not_passed_on_as_text(connect, upstream):
    upstream.answers["GET /a"] = (200, zlib.compress(b"{}"), {"Content-Encoding": "deflate"})
    assert failure(connect()).code == "upstream_error"


def test_half_a_surrogate_pair_does_not_get_into_a_text_answer(connect, upstream):
    upstream.answers["GET /a"] = (200, b"a+2AA-", {"Content-Type": "text/plain; charset=utf-7"})
    assert connect().send(READ, AGENT).value == "a?"
