import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import urllib3

from tests.support.programs import free_port, listening, wait_for
from toolbooth.audit.verify import verify

TOOLBOOTH = Path(sys.executable).with_name("toolbooth")


def call_until_it_dies(port, headers, answered):
    with urllib3.HTTPConnectionPool("127.0.0.1", port, retries=False, timeout=30, headers=headers) as pool:
        while True:
            try:
                answer = pool.request(
                    "POST", "/api/v1/tools/shop.customers.get", json={"arguments": {"id": 17}}
                )
            except urllib3.exceptions.HTTPError:
                return
            answered.append(answer.json()["call_id"])


def crash_under_load(environment, headers):
    port, answered = free_port(), []
    command = [TOOLBOOTH, "serve", "--port", str(port), "--workers", "2"]
    with (
        subprocess.Popen(command, env=os.environ | environment, start_new_session=True) as server,
        ThreadPoolExecutor(16) as pool,
    ):
        try:
            wait_for(lambda: listening(port))
            callers = [pool.submit(call_until_it_dies, port, headers, answered) for _ in range(16)]
            wait_for(lambda: len(answered) > 400)
        finally:
            os.killpg(server.pid, signal.SIGKILL)
    assert [caller.result() for caller in callers] == [None] * 16
    return answered


def test_killing_two_workers_under_load_loses_no_answered_call(shop, environment):
    answered = {call_id for _ in range(3) for call_id in crash_under_load(environment, shop.bot.headers)}
    assert answered <= {entry["call_id"] for entry in shop.log(kind="call", outcome="ok")}
    assert verify(shop.gateway.store).problems == []
