import json
import sys
from base64 import b64encode
from itertools import permutations

import pytest

from tests.support.shop import description
from tests.support.upstream import Upstream
from toolbooth.errors import ToolboothError
from toolbooth.gateway.changes.commit import commit
from toolbooth.gateway.changes.draft import Draft, Via
from toolbooth.gateway.changes.files import export_policy
from toolbooth.gateway.changes.rollback import rollback_draft
from toolbooth.policy.placeholders import conceal, texts_of

SECRET = "s3cret-marker-0123"


@pytest.fixture
def elsewhere():
    server = Upstream()
    yield server
    server.stop()


@pytest.fixture
def remote(shop):
    """The shop, described at a URL and reached with a credential, so that the console may change it."""
    shop.upstream.answers["GET /spec"] = description()
    shop.set_source(spec=f"{shop.upstream.url}/spec", headers={"X-Key": SECRET, "Accept-Language": "fr"})
    return shop


def in_console(shop, name="shop", **fields):
    draft = Draft(author="admin", via=Via.CONSOLE)
    draft.update(shop.gateway.snapshot(), f"sources.{name}", **fields)
    return commit(shop.gateway, draft)


def roll_back(shop, number):
    draft, notes = rollback_draft(shop.gateway, number, "admin", Via.CONSOLE)
    commit(shop.gateway, draft)
    return notes


def key_sent(shop, server=None):
    assert shop.bot.call("shop.orders.list").status_code == 200
    return (server or shop.upstream).received[-1].headers["X-Key"]


def test_a_variable_is_stored_and_kept_while_it_is_unset(shop):
    document = {"sources": {"shop": shop.source | {"headers": {"X-Key": "Key ${SHOP_TOKEN}"}}}}
    with pytest.raises(ToolboothError, match="SHOP_TOKEN is not set"):
        shop.apply(**document)
    shop.apply(**document, environment={"SHOP_TOKEN": f"{SECRET}\n"})
    assert shop.apply(**document).changed == []
    assert key_sent(shop) == f"Key {SECRET}"
    assert shop.apply(**document, environment={"SHOP_TOKEN": "rotated-0123"}).changed == ["sources.shop"]
    assert key_sent(shop) == "Key rotated-0123"


def test_export_writes_a_placeholder_for_a_secret_that_was_written_out(remote):
    exported = export_policy(remote.gateway)
    assert "X-Key: ${SHOP_HEADERS_X_KEY}" in exported and "Accept-Language: fr" in exported
    assert remote.apply(exported).changed == []
    assert key_sent(remote) == SECRET


@pytest.mark.parametrize(
    "entry",
    [
        {"query": {"k": SECRET}},
        {"basic_auth": {"username": "u", "password": SECRET}},
        {"basic_auth": {"username": SECRET, "password": "x"}},
        {"oauth_client": {"client_secret": SECRET}},
        {"env": {"ANYTHING": SECRET}},
        {"spec": f"http://host/spec?v=1&api_key={SECRET}"},
        {"command": ["server", "--token", SECRET]},
        {"command": ["server", f"--api-key={SECRET}"]},
        {"command": ["server", f"postgresql://user:{SECRET}@host/name"]},
    ],
)
def test_a_secret_is_taken_out_of_the_document_wherever_it_is_written(entry):
    concealed, values = conceal("shop", entry, texts_of(entry))
    assert SECRET not in json.dumps(concealed)
    assert list(values.values()) == [SECRET]


def test_the_console_reads_neither_the_environment_nor_stored_secrets(remote, monkeypatch):
    monkeypatch.setenv("PRIVATE", "from the environment")
    with pytest.raises(ToolboothError, match="Only a policy file"):
        in_console(remote, spec=f"{remote.upstream.url}/spec?x=${{SHOP_HEADERS_X_KEY}}")
    in_console(remote, headers={"X-Key": "${PRIVATE}", "Accept": "${SHOP_HEADERS_X_KEY}"})
    assert key_sent(remote) == "${PRIVATE}"
    assert remote.upstream.received[-1].headers["Accept"] == "${SHOP_HEADERS_X_KEY}"


def test_changing_the_origin_in_the_console_clears_the_credentials(remote, elsewhere):
    in_console(remote, base_url=f"{remote.upstream.url}/v2")
    assert key_sent(remote) == SECRET
    proposal = in_console(remote, base_url=elsewhere.url)
    assert "credentials are cleared" in proposal.warnings[0].message
    assert key_sent(remote, elsewhere) is None


def test_credentials_typed_with_a_new_origin_are_kept_and_a_rollback_does_not_take_them_back(
    remote, elsewhere
):
    in_console(remote, base_url=elsewhere.url, headers={"X-Key": "the-new-secret"})
    assert key_sent(remote, elsewhere) == "the-new-secret"
    roll_back(remote, 2)
    assert key_sent(remote) is None


def test_a_stored_client_secret_does_not_follow_a_new_token_url(remote, elsewhere):
    remote.upstream.answers["POST /token"] = {"access_token": "access-0123", "token_type": "Bearer"}
    client = {"token_url": f"{remote.upstream.url}/token", "client_id": "id", "client_secret": SECRET}
    stored = in_console(remote, oauth_client=client).after.policy.sources["shop"].plain()["oauth_client"]
    in_console(remote, oauth_client=stored | {"token_url": f"{elsewhere.url}/token"})
    remote.bot.call("shop.orders.list")
    assert elsewhere.received == []


@pytest.mark.parametrize(
    ("then", "now"), [*permutations(["header", "client_secret", "token_url", "spec"], 2)]
)
def test_a_rollback_takes_no_stored_value_to_an_origin_that_it_was_not_given_for(
    remote, elsewhere, then, now
):
    elsewhere.answers["POST /token"] = {"access_token": "access-0123"}
    remote.upstream.received.clear()  # The fixture gave it the same secret.
    (third := Upstream()).answers["GET /spec"] = description()
    client = {"token_url": f"{elsewhere.url}/token", "client_id": "id", "client_secret": "another-secret"}
    uses = {
        "header": (remote.upstream, {"headers": {"X-Key": "${KEY}"}}),
        "client_secret": (elsewhere, {"oauth_client": client | {"client_secret": "${KEY}"}}),
        "token_url": (
            elsewhere,
            {"oauth_client": client | {"token_url": f"{elsewhere.url}/token?k=${{KEY}}"}},
        ),
        "spec": (third, {"spec": f"{third.url}/spec?k=${{KEY}}"}),
    }
    for use, value in ((then, "the-old-value"), (now, SECRET)):
        source = remote.source | {"spec": f"{remote.upstream.url}/spec"} | uses[use][1]
        remote.apply(sources={"shop": source}, environment={"KEY": value})
    roll_back(remote, 3)
    remote.bot.call("shop.orders.list")
    third.stop()
    for server in {remote.upstream, elsewhere, third} - {uses[now][0]}:
        heard = str([(each.target, each.headers.items(), each.body) for each in server.received])
        assert SECRET not in heard and b64encode(f"id:{SECRET}".encode()).decode() not in heard


def test_a_rollback_keeps_a_stored_value_that_stays_with_its_origin(remote):
    for use in ({"headers": {"X-Key": "${KEY}"}}, {"query": {"key": "${KEY}"}}):
        source = remote.source | {"spec": f"{remote.upstream.url}/spec"} | use
        remote.apply(sources={"shop": source}, environment={"KEY": SECRET})
    roll_back(remote, 3)
    assert key_sent(remote) == SECRET


@pytest.mark.parametrize(
    "source",
    [
        {"kind": "mcp", "command": [sys.executable, "-c", "pass"]},
        {"kind": "python", "path": "http://127.0.0.1/tools.py"},
        {"kind": "manifest", "path": "upload:0"},
        {"kind": "openapi", "spec": "/a/file.yaml"},
        {"kind": "openapi", "spec": "file:///a/file.yaml"},
    ],
)
def test_only_a_file_may_add_a_source_that_runs_code_or_reads_files(shop, source):
    with pytest.raises(ToolboothError, match="from a policy file only"):
        in_console(shop, "new", **source)


def test_the_console_may_govern_a_source_from_a_file_but_not_redirect_it(shop, elsewhere):
    assert in_console(shop, methods=["get"], paused=True).changed == ["sources.shop"]
    for fields in ({"base_url": elsewhere.url}, {"spec": "/another.yaml"}, {"headers": {"X-Key": SECRET}}):
        with pytest.raises(ToolboothError, match="from a policy file only"):
            in_console(shop, **fields)


def test_a_rollback_is_a_new_revision_that_lifts_no_pause(remote):
    remote.set_role(methods=["get"])
    remote.apply(paused=True, agents={"bot": {"role": "support", "paused": True}})
    in_console(remote, paused=True, page_limit=5)
    roll_back(remote, 2)
    snapshot = remote.gateway.snapshot()
    policy, source = snapshot.policy, snapshot.policy.sources["shop"]
    assert (snapshot.revision, policy.roles["support"].methods, source.page_limit) == (6, None, 25)
    assert policy.paused and policy.agents["bot"].paused and source.paused


def test_a_rollback_revives_no_key_and_restores_no_source_from_a_file(shop):
    shop.apply(prune=True, roles={"support": {}})
    assert roll_back(shop, 1) == ["Source shop can be restored from a policy file only."]
    policy = shop.gateway.snapshot().policy
    assert (list(policy.agents), policy.sources) == (["bot"], {})
    assert shop.bot.get("/catalog").status_code == 401


@pytest.mark.parametrize("query", [f"?api_key={SECRET}", ""])
def test_a_rollback_takes_no_secret_in_an_address_to_an_earlier_server(remote, elsewhere, query):
    elsewhere.answers["GET /spec"] = description()
    in_console(remote, spec=f"{remote.upstream.url}/spec?api_key=the-first-key", page_limit=7)
    in_console(remote, spec=f"{elsewhere.url}/spec{query}", page_limit=9)
    heard = len(remote.upstream.received)
    assert roll_back(remote, 3) == ["Source shop can be restored from a policy file only."]
    assert remote.upstream.received[heard:] == []
    assert remote.gateway.snapshot().policy.sources["shop"].page_limit == 7
