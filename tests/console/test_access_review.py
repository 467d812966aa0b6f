import csv
import io
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.console import text_of
from tests.support.shop import READS, WRITES
from toolbooth import clock
from toolbooth.identity.keys import revoke_key


def rows(client, **query):
    answer = client.get("/access-review/export", query_string=query)
    return [tuple(row) for row in csv.reader(io.StringIO(answer.text))][1:]


def test_it_shows_the_tools_keys_and_pause_of_that_time(shop, auditor, gateway):
    then, prefix = clock.now().isoformat(), shop.bot.token[:12]
    revoke_key(gateway.store, gateway.log, prefix, "test")
    shop.apply(roles={"support": {}}, agents={"bot": {"role": "support", "paused": True}})
    *earlier, key = rows(auditor, at=then)
    assert key == ("bot", "support", "1", "", "", "no", prefix, "")
    assert [row[3] for row in earlier] == sorted(READS + WRITES)
    assert {(*row[:3], row[5]) for row in earlier} == {("bot", "support", "1", "no")}
    assert rows(auditor) == [("bot", "support", "0", "", "", "yes", "", "")]
    assert rows(auditor, at="31 March 2020") == []
    page = auditor.get("/access-review", query_string={"at": then})
    assert "bot support active 1 4 reads 5 writes 1 delete" in text_of(page)
    page = auditor.get("/access-review", query_string={"at": then, "agent": "bot"})
    assert "shop.mail.send action shop.*" in text_of(page) and prefix in text_of(page)


def test_a_date_alone_covers_its_whole_day(shop, auditor):
    day = (datetime.now(UTC) - timedelta(minutes=1)).date()
    assert ("bot", "added with role", "support", "") in rows(auditor, since=day, at=datetime.now(UTC).date())


def test_changes_between_two_moments(shop, auditor, gateway):
    get, both = {"allowed_tools": ["shop.orders.get"]}, {"allowed_tools": ["shop.orders.get", "shop.mail.*"]}
    shop.apply(roles={"support": get, "other": both}, agents={"mover": {"role": "support"}})
    since = clock.now().isoformat()
    shop.apply(
        roles={"support": both, "other": get}, agents={"mover": {"role": "other"}, "new": {"role": "other"}}
    )
    prefix = shop.agent().token[:12]
    revoke_key(gateway.store, gateway.log, prefix, "test")
    assert rows(auditor, since=since) == [
        ("bot", "key made", prefix, ""),
        ("bot", "key revoked", prefix, ""),
        ("bot", "gained", "shop.mail.send", "action"),
        ("mover", "role changed", "support → other", ""),
        ("new", "added with role", "other", ""),
        ("new", "gained", "shop.orders.get", "get"),
    ]
    assert "Role changed support → other" in text_of(
        auditor.get("/access-review", query_string={"since": since})
    )


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("at=03/04/2026", "either way round"),
        ("at=2020-01-01&since=2021-01-01", "the earlier one"),
        ("at=x", "not a time"),
    ],
)
def test_a_bad_date_is_named(auditor, query, words):
    for path in ("/access-review", "/access-review/export"):
        page = auditor.get(f"{path}?{query}")
        assert (page.status_code, words in text_of(page)) == (400, True)
