"""Writing entries, and reading them back."""

from datetime import timedelta

import pytest
from sqlalchemy import text

from toolbooth import clock
from toolbooth.audit.chain import Chain
from toolbooth.audit.entry import Entry, Kind, Outcome
from toolbooth.audit.filters import Filter
from toolbooth.audit.log import Log
from toolbooth.audit.rows import body, microseconds
from toolbooth.audit.search import following


@pytest.fixture
def log(store):
    return Log(store)


def call_entry(**fields):
    usual = {"kind": Kind.CALL, "outcome": Outcome.OK, "agent": "bot", "role": "support", "tool": "shop.get"}
    return Entry(**usual | fields)


def write_history(store, entries, days_ago=0):
    """Append entries as if they had been written some days ago."""
    at = microseconds(clock.now() - timedelta(days=days_ago))
    bodies = [body(entry, store.settings.max_logged_arguments) for entry in entries]
    with store.database.transaction() as connection:
        Chain(store).append(connection, bodies, [at] * len(bodies))


def logged(store, **filters):
    """The matching entries, oldest first."""
    return following(store, Filter.parse(filters), 10_000, 0).entries


def run_sql(store, *statements):
    with store.database.transaction() as connection:
        for statement in statements:
            connection.execute(text(statement))
