from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.log import call_entry, write_history
from tests.support.shop import refusal
from toolbooth import clock
from toolbooth.audit.prune import prune
from toolbooth.audit.summaries import fold

with_metrics = pytest.mark.settings(metrics_token="the token")


def scrape(client):
    text = client.get("/metrics", headers={"Authorization": "Bearer the token"}).text
    return {
        (sample.name.removeprefix("toolbooth_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_there_are_no_metrics_without_a_token(stranger):
    assert refusal(stranger.get("/metrics", headers={"Authorization": "Bearer "})) == (404, "not_found")


@with_metrics
def test_only_the_token_opens_them(shop, stranger):
    for token in ("", "the toke", "é", shop.bot.token):
        assert stranger.get("/metrics", headers={"Authorization": f"Bearer {token}"}).status_code == 401


@with_metrics
def test_calls_are_counted_once_and_made_up_names_add_no_series(shop, stranger):
    series = scrape(stranger).keys()
    shop.upstream.answers["GET /orders"] = (500, {})
    for tool in (
        "shop.customers.list",
        "shop.customers.list",
        "shop.orders.list",
        "made.up",
        "shop.mail.send",
    ):
        shop.bot.call(tool)
    metrics = scrape(stranger)
    assert metrics.keys() == series
    assert {key: value for key, value in metrics.items() if value and "duration" not in key[0]} == {
        ("calls_total", "ok"): 2,
        ("calls_total", "error"): 1,
        ("calls_total", "refused"): 1,
        ("calls_total", "held"): 1,
        ("agent_calls_total", "bot"): 5,
        ("agent_refusals_total", "bot"): 1,
        ("agent_errors_total", "bot"): 1,
        ("source_calls_total", "shop"): 4,
        ("source_errors_total", "shop"): 1,
        ("confirmations", "pending"): 1,
        ("revision",): 1,
    }
    fold(shop.gateway.store)
    assert scrape(stranger) == metrics


@with_metrics
def test_durations_fall_into_buckets_and_pruning_lowers_no_counter(gateway, stranger):
    write_history(gateway.store, [call_entry(duration_ms=3)] * 5, days_ago=3)
    write_history(gateway.store, [call_entry(duration_ms=ms) for ms in (3, 100, 100, 50_000)])
    metrics = scrape(stranger)
    bounds = ("0.002", "0.004", "0.064", "0.128", "32.768", "+Inf")
    assert [metrics["call_duration_seconds_bucket", bound] for bound in bounds] == [0, 6, 6, 8, 8, 9]
    assert metrics["call_duration_seconds_sum",] == pytest.approx(50.218, rel=0.05)
    assert prune(gateway.store, clock.now() - timedelta(days=1), "test") == 5
    assert scrape(stranger) == metrics


@with_metrics
def test_every_worker_counts_the_calls_of_all(shop, serve):
    bot = serve(workers=2).client(shop.bot.token)
    for _ in range(10):
        bot.call("shop.orders.list")
    assert {scrape(bot)["calls_total", "ok"] for _ in range(10)} == {10}
