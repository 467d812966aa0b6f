"""Behind nginx, and on another WSGI server."""

import re
import sys
from pathlib import Path

import pytest
import requests

from tests.support.console import PASSWORD
from tests.support.programs import free_port, need
from tests.support.servers import RemoteClient

ROOT = Path(__file__).parents[2]
NGINX = """
daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server { listen 127.0.0.1:%d; %s }
}
"""


@pytest.mark.parametrize("options", [[], ["--preload"]], ids=["plain", "preloaded"])
def test_gunicorn_serves_the_console_and_logs_calls(shop, launch, options):
    command = [sys.executable, "-m", "gunicorn", "--pythonpath", ROOT, "--bind", "127.0.0.1:{port}"]
    server = launch(*command, "--workers", 2, "--threads", 4, *options, "wsgi:app").wait_until_ready()
    bot = server.client(shop.bot.token)
    answered = {bot.call("shop.orders.list").json["call_id"] for _ in range(10)}
    assert requests.get(f"{server.url}/sign-in").status_code == 200
    shop.upstream.otherwise = (500, {})
    assert bot.call("shop.orders.list").status_code == 502
    assert server.stop() == 0
    assert {entry["call_id"] for entry in shop.log(kind="call", outcome="ok")} == answered
    assert [record["code"] for record in server.records] == ["upstream_error"]


def test_the_documented_nginx_location_carries_staff_and_agents(shop, serve, launch, add_staff, tmp_path):
    port = free_port()
    public = f"http://127.0.0.1:{port}/booth"
    server = serve(public_url=public, proxies=1)
    location = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/deploying.md").read_text(), re.S)[1]
    (tmp_path / "nginx.conf").write_text(NGINX % (port, location.replace(":8000", f":{server.port}")))
    launch(need("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr", port=port).wait_until_ready()

    bot = RemoteClient(public, shop.bot.token, {"Origin": f"http://127.0.0.1:{port}"})
    call = {"name": "shop_customers_update", "arguments": {"id": 17, "credit": 250}}
    held = bot.rpc("tools/call", **call).json["result"]["content"][0]["text"]
    confirmation = bot.hold("shop.customers.update", id=17, credit=250)
    assert confirmation["url"] == f"{public}/approvals/{confirmation['id']}"
    assert confirmation["url"] in held
    assert bot.get("/openapi.json").json["servers"] == [{"url": public}]

    with requests.Session() as browser:
        form = browser.get(confirmation["url"])
        token = re.search(r'name="csrf_token" value="([^"]+)"', form.text)[1]
        page = browser.post(
            form.url, {"name": add_staff("approver").name, "password": PASSWORD, "csrf_token": token}
        )
        assert (page.url, "Acme Ltd" in page.text) == (confirmation["url"], True)
        links = re.findall(r'(?:href|src|action)="(/[^"]*)"', page.text)
        assert [link for link in links if not link.startswith("/booth/")] == []
        assets = [browser.get(f"http://127.0.0.1:{port}{link}") for link in links if "/static/" in link]
        assert {asset.status_code for asset in assets} == {200}
