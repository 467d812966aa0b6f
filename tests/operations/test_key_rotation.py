from contextlib import closing

import pytest
from sqlalchemy import LargeBinary, select

from tests.support.programs import free_port
from tests.support.shop import ApiClient, refusal
from toolbooth.audit.verify import verify
from toolbooth.errors import ToolboothError
from toolbooth.gateway import rotation
from toolbooth.gateway.gateway import Gateway
from toolbooth.identity.staff import named, setup_token
from toolbooth.identity.users import set_credential
from toolbooth.store.models import Model
from toolbooth.store.store import Store
from toolbooth.web import create_app

OLD, NEW = "the first secret key", "the second secret key"


@pytest.fixture
def filled(shop, add_staff):
    """Something in every encrypted column."""
    store = shop.gateway.store
    own = shop.source | {"rights": "downstream", "user_credential_header": "Authorization"}
    shared = shop.source | {"headers": {"Authorization": "Bearer ${TOKEN}"}}
    shop.apply(sources={"shop": shared, "own": own}, users={"u": {}}, environment={"TOKEN": "marker-1"})
    set_credential(store, shop.gateway.log, shop.gateway.snapshot().policy, "u", "own", "Bearer x", "test")
    shop.set_role(confirmation="caller")
    shop.bot.run(shop.bot.hold("shop.customers.update", id=17, credit=1))
    shop.bot.hold("shop.customers.update", id=17, credit=2)
    setup_token(store)
    add_staff("auditor")
    with store.write() as session:
        named(session, "auditor").totp_secret = store.vault.seal(b"a secret")
    return shop


def decrypted(store):
    """Every ciphertext in the database, whether or not its column is marked as `Sealed`."""
    columns = [each for table in Model.metadata.sorted_tables if table.name != "log_head" for each in table.c]
    with store.read() as session:
        return sorted(
            (str(column), store.vault.unseal(value))
            for column in columns
            if isinstance(column.type, LargeBinary)
            for value in session.scalars(select(column))
            if value and value.startswith(b"gAAAAA")
        )


def rotate(gateway):
    rotation.rotate_key(gateway.store, gateway.log, None, "test")


def test_everything_works_under_the_new_key_and_nothing_under_the_old(filled, settings, monkeypatch):
    before, old_key = decrypted(filled.gateway.store), (settings.home / "secret.key").read_text()
    assert {name for name, _ in before} == {str(column) for column in rotation.SEALED}
    monkeypatch.setattr(rotation, "_BATCH", 1)
    rotate(filled.gateway)
    with closing(Gateway(settings)) as gateway:
        assert decrypted(gateway.store) == before
        assert ApiClient(create_app(gateway), filled.bot.token).call("shop.orders.list").status_code == 200
        assert filled.upstream.received[-1].headers["Authorization"] == "Bearer marker-1"
        assert verify(gateway.store).problems == []
    with pytest.raises(ToolboothError, match="secret key is not the one"):
        Store(settings.model_copy(update={"secret_key": old_key.strip()}))
    assert [path.read_text() for path in settings.home.glob("secret.key.*")] == [old_key]
    assert {path.stat().st_mode & 0o077 for path in settings.home.iterdir()} == {0}


def test_a_server_still_on_the_old_key_refuses_all_work(shop, toolbooth):
    toolbooth("rotate-secret-key")
    for answer in (
        shop.bot.call("shop.mail.send", to="a"),
        shop.bot.get("/catalog"),
        shop.app.test_client().get("/readyz"),
    ):
        assert refusal(answer) == (503, "unavailable")
        assert "restarted" in answer.text
    with pytest.raises(ToolboothError, match="restarted"):
        setup_token(shop.gateway.store)
    assert shop.upstream.received == []
    toolbooth("log", "verify")


@pytest.mark.parametrize("step", ["_reseal", "Store"], ids=["before the commit", "after it"])
def test_a_crash_between_the_key_file_and_the_database_loses_nothing(filled, settings, monkeypatch, step):
    before = decrypted(filled.gateway.store)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(rotation, step, lambda *_: 1 / 0)
        rotate(filled.gateway)
    for _ in range(2):
        with closing(Gateway(settings)) as gateway:
            assert decrypted(gateway.store) == before
            assert verify(gateway.store).problems == []
            rotate(gateway)


@pytest.mark.settings(secret_key=OLD)
def test_a_key_from_the_environment_is_replaced_by_one_from_standard_input(toolbooth, settings):
    for bad, cause in [("", "under 16 characters"), (OLD, "the one in use")]:
        assert cause in toolbooth("rotate-secret-key", input=bad, check=False).stderr
    done = toolbooth("rotate-secret-key", input=f"{NEW}\r\n")
    assert NEW not in done.stdout + done.stderr
    assert "secret key is not the one" in toolbooth("serve", "--port", free_port(), check=False).stderr
    toolbooth("log", "verify", secret_key=NEW)
    assert list(settings.home.glob("secret.key*")) == []
