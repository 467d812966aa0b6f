"""examples/agent_loop.py as a program, with the vendor's SDK pointed at a scripted model on loopback."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "examples/agent_loop.py"
CALLS = [
    ("shop_customers_get", {"id": 17}),
    ("shop_customers_get", {"id": "Acme"}),
    ("shop_customers_update", {"id": 17, "credit": 250}),
]


def model(request):
    """Makes each of CALLS in turn, and then says that it is done."""
    content, reason = {"type": "text", "text": "Done."}, "end_turn"
    if (turn := len(request.json["messages"]) // 2) < len(CALLS):
        name, arguments = CALLS[turn]
        content, reason = {"type": "tool_use", "id": f"t{turn}", "name": name, "input": arguments}, "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    return {
        "type": "message",
        "role": "assistant",
        "content": [content],
        "stop_reason": reason,
        "usage": usage,
    }


@pytest.fixture
def agent(shop, upstream, live_url):
    upstream.answers["POST /v1/messages"] = model
    environment = {"TOOLBOOTH_URL": live_url, "TOOLBOOTH_KEY": shop.bot.token, "PATH": os.environ["PATH"]}
    environment |= {"ANTHROPIC_BASE_URL": upstream.url, "ANTHROPIC_API_KEY": "none"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, SCRIPT, "scripted", "Raise Acme's credit."]
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        yield process
        process.kill()


def told(upstream):
    """What the model was told of each call, and the writes that reached the shop."""
    messages = upstream.received[-1].json["messages"]
    results = [
        (each["content"][0]["is_error"], json.loads(each["content"][0]["content"])) for each in messages[2::2]
    ]
    return results, [request.json for request in upstream.writes if request.method == "PATCH"]


def held_id(agent):
    return agent.stderr.readline().strip().rpartition("/")[2]


def test_the_loop_reads_hears_of_mistakes_and_waits_for_approval(shop, upstream, agent, staff_api):
    staff_api("approver").approve({"id": held_id(agent)})
    assert agent.communicate(timeout=30) == ("Done.\n", "")
    (read, mistake, write), sent = told(upstream)
    assert read == (False, shop.customer)
    assert (mistake[0], mistake[1]["code"]) == (True, "invalid_arguments")
    assert (write, sent) == ((False, {"ok": True}), [{"credit": 250}])
    assert upstream.received[-1].json["tools"] == shop.bot.get("/catalog?format=anthropic").json["tools"]


def test_the_model_hears_why_a_write_was_rejected(upstream, agent, staff_api):
    staff_api("approver").post(f"/confirmations/{held_id(agent)}/reject", {"reason": "Too much."})
    agent.communicate(timeout=30)
    results, sent = told(upstream)
    assert results[-1][0] and "Too much." in results[-1][1]["message"] and sent == []


@pytest.fixture
def caller_confirms(shop):
    shop.set_role(confirmation="caller")


@pytest.mark.parametrize(("typed", "sent"), [("y\n", [{"credit": 250}]), ("\n", [])])
def test_where_the_caller_confirms_it_asks_its_user(caller_confirms, upstream, agent, typed, sent):
    assert "credit 100 → 250" in agent.communicate(typed, timeout=30)[0]
    assert told(upstream)[1] == sent
