import shutil
import subprocess
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text

from tests.support.log import run_sql
from tests.support.servers import TOOLBOOTH, process_variables
from toolbooth.audit.verify import verify
from toolbooth.errors import ToolboothError
from toolbooth.store import migrations
from toolbooth.store.models import Model
from toolbooth.store.store import Store

LATER = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9999", "{latest}"

def upgrade():
    op.add_column("keys", sa.Column("label", sa.String()))
    op.execute("UPDATE keys SET label = agent")
    {more}
"""


@pytest.fixture
def release(monkeypatch, tmp_path):
    """Adds a migration, as the next release will."""

    def add(more=""):
        folder = shutil.copytree(migrations.FOLDER, tmp_path / "migrations")
        latest = max(folder.glob("versions/[0-9]*.py")).name[:4]
        (folder / "versions/9999_later.py").write_text(LATER.format(latest=latest, more=more))
        monkeypatch.setattr(migrations, "FOLDER", folder)

    return add


def test_migrations_give_the_tables_that_the_models_describe(store):
    with store.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Model.metadata) == []


def test_processes_that_start_together_agree_on_one_database_and_one_key(environment, settings):
    variables = process_variables(environment)
    commands = [subprocess.Popen([TOOLBOOTH, "export"], env=variables) for _ in range(4)]
    assert [command.wait(120) for command in commands] == [0] * 4
    with closing(Store(settings)) as store:
        assert store.stamp() == (0, 0)


def test_a_migration_keeps_the_data(shop, settings, release):
    held = shop.bot.hold("shop.customers.update", id=17, credit=1)
    release()
    with closing(Store(settings)) as store, store.read() as session:
        assert session.scalars(text("SELECT label FROM keys")).all() == ["bot"]
        assert verify(store).problems == []
    assert shop.bot.get(f"/confirmations/{held['id']}").json == held


def test_a_migration_that_fails_changes_nothing(shop, settings, release):
    release("raise ZeroDivisionError")
    with pytest.raises(ZeroDivisionError):
        Store(settings)
    assert "label" not in [
        each["name"] for each in inspect(shop.gateway.store.database.engine).get_columns("keys")
    ]


def test_an_older_release_leaves_a_newer_database_alone(store):
    run_sql(store, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ToolboothError, match="newer release"):
        Store(store.settings)
