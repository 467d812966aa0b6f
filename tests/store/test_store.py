from contextlib import closing

import psycopg
import pytest

from tests.support.programs import free_port
from toolbooth.errors import ToolboothError
from toolbooth.settings import Settings
from toolbooth.store.models.state import State
from toolbooth.store.store import Store


def test_the_stamp_shows_a_commit_at_once(store):
    assert store.stamp() == (0, 0)
    with store.write() as session:
        session.get(State, 1).access = 7
    assert store.stamp() == (0, 7)


def test_a_failed_write_leaves_nothing(store):
    with pytest.raises(ZeroDivisionError), store.write() as session:
        session.get(State, 1).access = 7
        session.flush()
        raise ZeroDivisionError
    assert store.stamp() == (0, 0)


def test_a_wrong_secret_key_is_a_clear_error_at_start(store):
    with pytest.raises(ToolboothError, match="secret key is not the one"):
        Store(store.settings.model_copy(update={"secret_key": "another key of some length"}))


def test_only_the_owner_can_read_the_home_folder(store):
    home = store.settings.home
    assert {path.stat().st_mode & 0o077 for path in [home, *home.iterdir()]} == {0}


def elsewhere(store, home):
    """The same database, seen from another home folder."""
    url = store.database.engine.url.render_as_string(hide_password=False)
    return store.settings.model_copy(update={"home": home, "database_url": url})


def test_a_new_home_on_an_existing_database_asks_for_the_key_and_makes_none(store, tmp_path):
    for _ in range(2):
        with pytest.raises(ToolboothError, match=r"there is none at .*other/secret\.key"):
            Store(elsewhere(store, tmp_path / "other"))
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize("spelling", ["{}", "\ufeff{}\r\n", "  {} \n\n"])
def test_a_key_file_may_be_saved_by_any_editor(store, tmp_path, spelling):
    key = (store.settings.home / "secret.key").read_text().strip()
    (tmp_path / "secret.key").write_text(spelling.format(key), "utf-8")
    with closing(Store(elsewhere(store, tmp_path))) as other:
        assert other.pepper == store.pepper


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://localhost/x", "must be like"),
        ("sqlite:///{folder}/text", "not a database"),
        ("sqlite:///{folder}/text/below", "Cannot keep data"),
        ("postgresql://me:marker@127.0.0.1:{port}/x", "refused"),
    ],
)
def test_a_database_that_cannot_be_used_is_a_clear_error(tmp_path, url, cause):
    (tmp_path / "text").write_text("Some notes.\n" * 100)
    with pytest.raises(ToolboothError) as caught:
        Store(Settings(home=tmp_path / "home", database_url=url.format(folder=tmp_path, port=free_port())))
    said = f"{caught.value.message} {caught.value.private}"
    assert cause in said and "marker" not in said
    assert not (tmp_path / "home").exists()


def test_postgresql_says_what_is_not_permitted_and_keeps_the_options_in_its_url(postgres, tmp_path):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE ROLE humble LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        connection.execute("CREATE SCHEMA booth AUTHORIZATION humble")
        url = url.replace("toolbooth@", "humble@")
        with pytest.raises(ToolboothError) as caught:
            Store(Settings(home=tmp_path, database_url=url))
        assert "permission denied" in caught.value.private
        Store(Settings(home=tmp_path, database_url=f"{url}?options=-csearch_path%3Dbooth")).close()
        assert connection.execute("SELECT revision FROM booth.state").fetchall() == [(0,)]
