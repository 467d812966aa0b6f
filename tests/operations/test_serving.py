"""`toolbooth serve` as real processes."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import urllib3
from sqlalchemy import update

from tests.support import mcp_server
from tests.support.programs import listening, wait_for
from tests.support.shop import description, refusal
from toolbooth import clock
from toolbooth.process_log import JsonLines
from toolbooth.store.models.state import Job


@pytest.fixture
def approved(shop, staff_api):
    held = shop.bot.hold("shop.customers.update", id=17, credit=250)
    staff_api("approver").approve(held)
    return held


@pytest.fixture
def release(upstream):
    """The upstream keeps a write waiting until this is set."""
    event = threading.Event()
    upstream.answers["PATCH /customers/17"] = lambda request: {"released": event.wait(60)}
    yield event
    event.set()


def running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def workers_of(server):
    return [record["pid"] for record in server.records if record["message"] == "The worker is ready."]


def state_of(shop, confirmation):
    return shop.bot.get(f"/confirmations/{confirmation['id']}").json["state"]


def test_twenty_simultaneous_runs_over_two_workers_send_one_request(shop, serve, approved):
    bot, together = serve(workers=2).client(shop.bot.token), threading.Barrier(20)
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda _: (together.wait(), bot.run(approved))[1], range(20)))
    assert [answer.json.get("result") for answer in answers] == [{"ok": True}] * 20
    assert len(shop.upstream.writes) == 1


def test_a_kill_in_mid_write_sends_nothing_twice_and_is_shown_to_staff(
    shop, serve, staff_api, approved, release
):
    first = serve()
    with ThreadPoolExecutor() as pool:
        pool.submit(first.client(shop.bot.token).run, approved)
        wait_for(lambda: shop.upstream.writes)
        first.kill()
    wait_for(lambda: not listening(first.port))  # The worker may outlast the main process for a moment.
    bot = serve(port=first.port).client(shop.bot.token)
    assert refusal(bot.run(approved)) == (409, "outcome_unknown")
    assert refusal(bot.call("shop.customers.update", id=17, credit=250)) == (409, "outcome_unknown")
    shown = staff_api("approver").get("/confirmations?state=unknown").json["confirmations"]
    assert [each["id"] for each in shown] == [approved["id"]]
    assert len(shop.upstream.writes) == 1


def test_stopping_lets_a_write_finish_and_answers_it(shop, serve, approved, release):
    server = serve()
    with ThreadPoolExecutor() as pool, urllib3.PoolManager() as idle_connection:
        idle_connection.request("GET", f"{server.url}/healthz")
        answer = pool.submit(server.client(shop.bot.token).run, approved)
        wait_for(lambda: shop.upstream.writes)
        server.process.terminate()
        time.sleep(1)
        release.set()
        assert answer.result().json["result"] == {"released": True}
        assert server.process.wait(60) == 0
    assert [record["level"] for record in server.records] == ["info"]


def test_stopping_waits_as_long_as_a_source_may_take(shop, serve, staff_api, release):
    server = serve(upstream_timeout="1s")
    shop.set_source(timeout=60)
    staff_api("approver").approve(held := shop.bot.hold("shop.customers.update", id=17, credit=250))
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(server.client(shop.bot.token).run, held)
        wait_for(lambda: shop.upstream.writes)
        server.process.terminate()
        time.sleep(13)  # The setting alone would allow 12.
        release.set()
        assert answer.result().json["result"] == {"released": True}


def test_a_refusal_that_leaves_a_body_unread_costs_no_later_request(serve):
    url = f"{serve().url}/mcp"
    with urllib3.PoolManager(retries=False) as pool:
        assert {pool.request("POST", url, body=b" " * 300_000).status for _ in range(50)} == {401}


def test_stopping_lets_a_write_finish_whose_agent_has_hung_up(shop, serve, approved, release):
    server = serve()
    with socket.create_connection(("127.0.0.1", server.port)) as agent:
        head = f"Host: here\r\nAuthorization: Bearer {shop.bot.token}\r\nContent-Length: 0"
        agent.sendall(f"POST /api/v1/confirmations/{approved['id']}/run HTTP/1.1\r\n{head}\r\n\r\n".encode())
        wait_for(lambda: shop.upstream.writes)
    server.process.terminate()
    time.sleep(1)
    release.set()
    assert server.process.wait(60) == 0
    assert state_of(shop, approved) == "done"


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_no_worker_or_mcp_server_outlives_the_main_process(shop, serve, tmp_path, ending):
    command = [sys.executable, mcp_server.__file__, "stdio"]
    source = {"kind": "mcp", "command": command, "env": {"STATE": str(tmp_path)}, "trust_hints": True}
    role = {"allowed_tools": ["s.*"], "auto_approve": [{"tool": "s.spawn"}]}
    shop.apply(sources={"s": source}, tools={"s.spawn": {"enabled": True}}, roles={"support": role})
    server = serve()
    bot = server.client(shop.bot.token)
    itself, its_child = (
        json.loads(bot.call(f"s.{tool}").json["result"]["content"][0]["text"]) for tool in ("whoami", "spawn")
    )
    processes = [*workers_of(server), itself["pid"], its_child]
    assert all(map(running, processes))
    getattr(server.process, ending)()
    wait_for(lambda: not any(map(running, processes)))
    assert not listening(server.port)


def test_the_process_log_is_json_with_call_ids_and_without_data(shop, serve):
    shop.set_source(query={"key": "marker-1"})
    shop.upstream.answers["GET /customers"] = lambda request: (500, {"echo": request.target})
    server = serve()
    assert server.client(shop.bot.token).call("shop.customers.list", q="marker-2").status_code == 502
    os.kill(workers_of(server)[0], signal.SIGKILL)
    server.wait_until_ready(workers=2)
    assert server.client().get("/readyz").status_code == 200
    _, failure, death, _ = server.records
    expected = {
        "call_id": shop.log(kind="call")[-1]["call_id"],
        "tool": "shop.customers.list",
        "code": "upstream_error",
    }
    assert failure.items() >= expected.items()
    assert (death["logger"], death["level"]) == ("_granian", "error")
    assert "marker" not in server.output and shop.bot.token not in server.output
    assert len(server.output.splitlines()) == len(server.records) + 2  # The address and the set-up link.


def test_an_exception_is_logged_with_its_place_but_not_its_text():
    with pytest.raises(KeyError) as caught:
        {}["marker"]
    record = logging.makeLogRecord(
        {"msg": "Two\nlines", "levelname": "ERROR", "exc_info": (KeyError, caught.value, None)}
    )
    line = JsonLines().format(record)
    assert "marker" not in line and "\n" not in line
    assert json.loads(line)["exception"] == "KeyError" and __file__ in json.loads(line)["stack"][0]


def test_a_scheduled_refresh_happens_once_across_workers(shop, serve):
    def last_read(offset):
        with shop.gateway.store.write() as session:
            session.execute(update(Job).values(started_at=clock.now() + timedelta(hours=offset)))

    shop.upstream.answers["GET /description"] = description()
    shop.set_source(spec=f"{shop.upstream.url}/description")
    last_read(+1)
    serve(workers=2, refresh_interval="3s")
    shop.upstream.received.clear()
    began = time.monotonic()
    last_read(-1)
    wait_for(lambda: len(shop.upstream.received) >= 2)
    assert time.monotonic() - began >= 3  # Each worker looks every 3 s, so alone both would have read by now.


def test_a_port_in_use_is_a_clear_error(toolbooth, upstream):
    assert "Cannot listen" in toolbooth("serve", "--port", upstream.server_port, check=False).stderr


def test_ctrl_c_stops_every_worker(serve):
    server = serve(workers=2)
    server.client().get("/healthz")
    os.killpg(server.process.pid, signal.SIGINT)
    assert server.process.wait(60) == 0
    assert not any(map(running, workers_of(server)))
