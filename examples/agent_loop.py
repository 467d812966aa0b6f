"""An agent whose tools come from Toolbooth's catalog and run through its JSON API.

pip install anthropic requests
export ANTHROPIC_API_KEY=... TOOLBOOTH_URL=http://127.0.0.1:8000 TOOLBOOTH_KEY=tb_...
python examples/agent_loop.py MODEL "Give order 1017 a discount of 10%"
"""

import json
import os
import sys
import time

import anthropic
import requests

MOST_TURNS = 20


def toolbooth(method, path, **options):
    url = f"{os.environ['TOOLBOOTH_URL'].rstrip('/')}/api/v1{path}"
    headers = {"Authorization": f"Bearer {os.environ['TOOLBOOTH_KEY']}"}
    return requests.request(method, url, headers=headers, timeout=120, **options).json()


def confirm(held):
    """Waits for a person. Then the write runs, or the answer says why not."""
    path = f"/confirmations/{held['id']}"
    if not held["approvals_needed"]:  # The role trusts this program to ask its own user.
        if input(f"{held['summary']!r}. Go ahead? [y/N] ").strip().lower() != "y":
            return {"error": "The user declined. Nothing ran."}
    else:
        print(f"Waiting for approval at {held['url']}", file=sys.stderr)
        while toolbooth("GET", path, params={"wait": 30}).get("state") == "pending":
            time.sleep(1)  # A busy server answers without waiting.
    return toolbooth("POST", f"{path}/run")


def use(block):
    answer = toolbooth("POST", f"/tools/{block.name}", json={"arguments": block.input})
    if "confirmation" in answer:
        answer = confirm(answer["confirmation"])
    failed = "error" in answer  # Refusals go to the model too: they say what to do otherwise.
    content = json.dumps(answer["error" if failed else "result"], ensure_ascii=False)
    return {"type": "tool_result", "tool_use_id": block.id, "content": content, "is_error": failed}


def main(model, task):
    catalog = toolbooth("GET", "/catalog", params={"format": "anthropic"})
    if "error" in catalog:
        sys.exit(catalog["error"]["message"])
    client, messages = anthropic.Anthropic(), [{"role": "user", "content": task}]
    for _ in range(MOST_TURNS):
        reply = client.messages.create(
            model=model, max_tokens=4096, tools=catalog["tools"], messages=messages
        )
        if reply.stop_reason != "tool_use":
            return "".join(block.text for block in reply.content if block.type == "text")
        results = [use(block) for block in reply.content if block.type == "tool_use"]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
    sys.exit(f"There is no answer after {MOST_TURNS} turns.")


if __name__ == "__main__":
    print(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
