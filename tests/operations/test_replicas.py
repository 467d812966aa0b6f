"""Two replicas that share a PostgreSQL and a secret key, and nothing else."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from urllib3.exceptions import HTTPError

from tests.support.programs import wait_for
from tests.support.shop import refusal
from toolbooth.audit.verify import verify
from toolbooth.identity.keys import revoke_key

IN_FLIGHT = 16
MOST_CALLS = 3000  # For each thread of the load.


@pytest.fixture
def environment(postgres, tmp_path):
    return {
        "TOOLBOOTH_HOME": str(tmp_path / "home"),
        "TOOLBOOTH_DATABASE_URL": postgres.new_database(),
        "TOOLBOOTH_SECRET_KEY": "a key that the replicas share",
        "TOOLBOOTH_CALLS_PER_MINUTE": "100000",
        "TOOLBOOTH_MAX_CALLS_IN_FLIGHT": str(IN_FLIGHT),
    }


@pytest.fixture
def replicas(shop, serve, tmp_path):
    return [serve(home=tmp_path / name) for name in ("one", "two")]


@contextmanager
def load(shop, replicas):
    """Reads on both replicas. Gives a list for each, which fills with answers, or None where none came."""
    answers, stop, token = [[] for _ in replicas], threading.Event(), shop.bot.token

    def call(replica, kept):
        for _ in range(MOST_CALLS):
            if stop.wait(0.02):
                return
            try:
                kept.append(replica.client(token).call("shop.orders.list"))
            except HTTPError:
                kept.append(None)

    with ThreadPoolExecutor(4) as pool:
        threads = [pool.submit(call, *pair) for pair in zip(replicas * 2, answers * 2, strict=True)]
        try:
            for kept in answers:
                wait_for_status(kept, 200)
            yield answers
        finally:
            stop.set()
    for thread in threads:
        thread.result()
    answered = {each.json["call_id"] for kept in answers for each in kept if status_of(each) == 200}
    assert answered <= {entry["call_id"] for entry in shop.log(outcome="ok")}
    assert verify(shop.gateway.store).problems == []


def status_of(answer):
    return answer and answer.status_code


def wait_for_status(answers, status):
    start = len(answers)
    wait_for(lambda: status in map(status_of, answers[start:]), 60)


def statuses(answers):
    return [set(map(status_of, kept)) for kept in answers]


def test_revocations_rate_limits_and_confirmations_hold_across_replicas(shop, staff_api, replicas):
    shop.apply(
        roles={"slow": {"allowed_tools": ["shop.*"], "rate_limit": "10/hour"}},
        agents={"slow": {"role": "slow"}},
    )
    with load(shop, replicas) as answers:
        for _ in range(3):
            key = shop.agent().token
            assert [each.client(key).call("shop.orders.list").status_code for each in replicas] == [200, 200]
            revoke_key(shop.gateway.store, shop.gateway.log, key, "test")
            assert [each.client(key).call("shop.orders.list").status_code for each in replicas] == [401, 401]

        for here, there in (replicas, replicas[::-1]):
            for denied, status in ((["shop.customers.list"], 404), ([], 200)):
                here.client(staff_api("admin").token).put("/roles/support", {"denied_tools": denied})
                assert there.client(shop.bot.token).call("shop.customers.list").status_code == status

        key = shop.agent("slow").token
        limited = [each.client(key).call("shop.orders.list").status_code for each in replicas * 10]
        assert Counter(limited) == {200: 10, 429: 10}

        held = replicas[0].client(shop.bot.token).hold("shop.mail.send", to="a")
        replicas[1].client(staff_api("approver").token).approve(held)
        with ThreadPoolExecutor(20) as pool:
            runs = pool.map(lambda each: each.client(shop.bot.token).run(held).status_code, replicas * 10)
            assert set(runs) == {200}
        assert len(shop.upstream.writes) == 1
    assert statuses(answers) == [{200}, {200}]


def test_losing_the_database_and_then_a_replica_loses_no_entry(shop, postgres, replicas):
    with load(shop, replicas) as answers:
        postgres.stop()
        try:
            for replica, kept in zip(replicas, answers, strict=True):
                wait_for_status(kept, 503)
                assert refusal(replica.client().get("/readyz")) == (503, "unavailable")
                assert replica.client().get("/healthz").status_code == 200
        finally:
            postgres.start()
        for replica, kept in zip(replicas, answers, strict=True):
            wait_for_status(kept, 200)
            wait_for(lambda replica=replica: replica.client().get("/readyz").status_code == 200)
        replicas[0].kill()
        wait_for_status(answers[0], None)
        wait_for_status(answers[1], 200)
    assert statuses(answers) == [{200, 503, None}, {200, 503}]
    assert not any("exception" in record for replica in replicas for record in replica.records)


def test_a_hung_upstream_holds_up_only_its_own_calls(shop, replicas):
    release, bot = threading.Event(), replicas[0].client(shop.bot.token)
    shop.upstream.answers["GET /orders/1"] = lambda request: {"released": release.wait(60)}
    sources = {"hung": shop.source, "brief": shop.source | {"timeout": 0.3}}
    shop.apply(sources=sources, roles={"support": {"allowed_tools": ["*"]}})
    with load(shop, replicas) as answers, ThreadPoolExecutor(IN_FLIGHT) as pool:
        try:
            hanging = [pool.submit(bot.call, "hung.orders.get", id=1) for _ in range(IN_FLIGHT)]
            wait_for(lambda: sum(each.path == "/orders/1" for each in shop.upstream.received) == IN_FLIGHT)
            assert "TOOLBOOTH_MAX_CALLS_IN_FLIGHT" in bot.call("hung.orders.get", id=1).text
            assert refusal(bot.call("brief.orders.get", id=1)) == (504, "upstream_timeout")
            wait_for_status(answers[0], 200)
        finally:
            release.set()
        assert {call.result().status_code for call in hanging} == {200}
        assert bot.call("hung.orders.get", id=1).status_code == 200
    assert statuses(answers) == [{200}, {200}]
