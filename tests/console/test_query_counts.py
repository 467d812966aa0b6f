"""No page or list makes a query for each of its rows."""

from sqlalchemy import event

from tests.support.pages import paths_of

OF_ONE_THING = ["/agents/bot", "/tools/shop.orders.get", "/roles/support/usage", "/access-review?since=1d"]
LISTS = ["/confirmations", "/log", "/roles", "/users"]


def test_more_rows_take_no_more_queries(app, shop, admin, staff_api, monkeypatch):
    api, database, queries = staff_api("admin"), shop.gateway.store.database, []
    event.listen(database.engine, "before_cursor_execute", lambda *_: queries.append(1))
    peek = database.peek
    monkeypatch.setattr(database, "peek", lambda *given: queries.append(1) or peek(*given))

    def counts_with(numbers):
        for name in (f"n{number}" for number in numbers):
            shop.apply(roles={name: {}}, agents={name: {"role": "support"}}, users={name: {}})
            shop.agent().hold("shop.mail.send", to=name)
            api.post(f"/confirmations/{shop.bot.hold('shop.mail.send', body=name)['id']}/reject")
        visits = [(admin, path) for path in [*paths_of(app), *OF_ONE_THING]] + [(api, path) for path in LISTS]
        counts = {}
        for client, path in visits * 2:  # The second time, caches are warm.
            queries.clear()
            assert client.get(path).status_code == 200, path
            counts[client is api, path] = len(queries)
        return counts

    few, many = counts_with(range(3)), counts_with(range(3, 15))
    # A time is found by halving the log, which takes a few more steps in a longer one.
    assert {path: (few[path], count) for path, count in many.items() if count > few[path] + 6} == {}
