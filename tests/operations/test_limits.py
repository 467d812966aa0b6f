"""The limits on time name themselves, as those on size do."""

import time

import pytest


@pytest.mark.settings(upstream_timeout="1s")
@pytest.mark.parametrize(
    ("own", "limit"),
    [({}, "1 s (TOOLBOOTH_UPSTREAM_TIMEOUT)"), ({"timeout": 0.2}, "0.2 s (the source's timeout)")],
)
def test_a_timeout_is_named(shop, own, limit):
    shop.set_source(**own)
    shop.upstream.answers["GET /orders"] = lambda request: time.sleep(1.5)
    answer = shop.bot.call("shop.orders.list")
    assert answer.status_code == 504
    assert limit in answer.json["error"]["message"]


@pytest.mark.settings(confirmation_life="1s")
def test_a_confirmations_life_is_named(shop):
    held = shop.bot.hold("shop.customers.update", id=17, credit=250)
    time.sleep(1)
    assert "TOOLBOOTH_CONFIRMATION_LIFE" in shop.bot.run(held).json["error"]["message"]
