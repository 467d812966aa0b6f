"""The steps of docs/deploying.md."""

import shutil
import subprocess
from contextlib import closing

import pytest
from sqlalchemy import text

from tests.support.programs import need
from tests.support.shop import ApiClient
from toolbooth.audit.verify import verify
from toolbooth.gateway.gateway import Gateway
from toolbooth.settings import Settings
from toolbooth.web import create_app


@pytest.fixture
def environment(request, tmp_path):
    variables = {"TOOLBOOTH_HOME": str(tmp_path / "home")}
    if getattr(request, "param", None) == "postgresql":
        variables["TOOLBOOTH_DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    return variables


@pytest.fixture
def held(shop):
    shop.set_role(confirmation="caller")
    return shop.bot.hold("shop.customers.update", id=17, credit=1)


def assert_restored(shop, held, settings):
    shutil.copy(shop.gateway.settings.home / "secret.key", settings.home)
    with closing(Gateway(settings)) as gateway:
        assert ApiClient(create_app(gateway), shop.bot.token).run(held).status_code == 200
        assert verify(gateway.store).problems == []
        if gateway.store.database.is_sqlite:
            with gateway.store.read() as session:
                assert session.scalar(text("PRAGMA journal_mode")) == "wal"


def test_sqlite_is_backed_up_while_in_use_and_restored_into_a_new_home(shop, held, toolbooth, tmp_path):
    (home := tmp_path / "restored").mkdir()
    toolbooth("backup", copy := home / "toolbooth.db")
    assert [(path, path.stat().st_mode & 0o077) for path in home.iterdir()] == [(copy, 0)]
    assert "exists already" in toolbooth("backup", copy, check=False).stderr
    assert "Cannot write" in toolbooth("backup", home / "no/folder", check=False).stderr
    assert [entry["reason"] for entry in shop.log()].count("backed_up") == 1
    assert_restored(shop, held, Settings(home=home))


@pytest.mark.parametrize("environment", ["postgresql"], indirect=True)
def test_postgresql_is_dumped_and_restored_into_a_new_database(shop, held, toolbooth, postgres, tmp_path):
    dump = tmp_path / "dump"
    assert "pg_dump" in toolbooth("backup", dump, check=False).stderr
    old, new = shop.gateway.settings.database_url, postgres.new_database()
    subprocess.run([need("pg_dump"), "--format=custom", "--file", dump, old], check=True)
    subprocess.run(
        [need("pg_restore"), "--no-owner", "--single-transaction", "--dbname", new, dump], check=True
    )
    assert_restored(shop, held, Settings(home=tmp_path, database_url=new))
