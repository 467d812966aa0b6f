import socket

import pytest

from tests.support.programs import wait_for
from tests.support.shop import refusal

CHUNKED = "Transfer-Encoding: chunked"


def outcome_of(shop, server, framing, body, *, breaks_off):
    """By the log, since a server need not answer a client that has hung up."""
    head = f"Host: here\r\nAuthorization: Bearer {shop.bot.token}\r\nExpect: 100-continue\r\n{framing}"
    before = len(shop.log(kind="call"))
    with socket.create_connection(("127.0.0.1", server.port)) as agent:
        agent.sendall(f"POST /api/v1/tools/shop.orders.list HTTP/1.1\r\n{head}\r\n\r\n".encode())
        agent.recv(1000)  # The server has begun to read the body, or has answered.
        agent.sendall(body.encode())
        if breaks_off:
            agent.shutdown(socket.SHUT_WR)
        wait_for(lambda: len(shop.log(kind="call")) > before)
    return max(shop.log(kind="call"), key=lambda entry: entry["id"])["outcome"]


def test_a_call_whose_body_breaks_off_is_refused_and_a_whole_one_runs(shop, serve):
    server = serve()
    broken = [
        *((CHUNKED, body) for body in ("", "5\r\n", "zz\r\n", "1\r\n \r\n", '20\r\n{"arguments": {')),
        *(("Content-Length: 30", body) for body in ("", " ", "{}")),
    ]
    assert {outcome_of(shop, server, *each, breaks_off=True) for each in broken} == {"refused"}
    assert shop.upstream.received == []
    whole = [(CHUNKED, "1\r\n{\r\n1\r\n}\r\n0\r\n\r\n"), ("Content-Length: 0", ""), ("Accept: */*", "")]
    assert {outcome_of(shop, server, *each, breaks_off=False) for each in whole} == {"ok"}


def test_a_put_without_a_body_leaves_a_users_permissions_alone(shop, staff_api):
    admin = staff_api("admin")
    admin.put("/users/ann", {"permissions": ["shop.orders.view"]})
    assert refusal(admin.request("PUT", "/users/ann")) == (400, "bad_request")
    assert admin.get("/users/ann").json["permissions"] == ["shop.orders.view"]


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("/confirmations?status=pending", "Did you mean state?"),
        ("/explain?tool=shop.orders.get&agent=bot&usr=ann", "Did you mean user?"),
        ("/users?offset=100", "It takes: cursor, limit."),
        ("/log?agnet=bot", "Did you mean agent?"),
        ("/log/export?agent=one&agent=other", "Give agent once."),
    ],
)
def test_staff_get_no_answer_to_a_query_that_is_misspelt_or_repeated(shop, staff_api, path, said):
    answer = staff_api("admin").get(path)
    assert answer.status_code == 400 and said in answer.json["error"]["message"]
