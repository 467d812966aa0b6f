import pytest

from toolbooth.errors import ToolboothError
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
