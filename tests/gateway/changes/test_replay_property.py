"""The replay's shortcuts against deciding each call by itself."""

import random
from collections import Counter
from typing import NamedTuple

import pytest

from tests.support.shop import WRITES, description
from toolbooth.audit.summaries import fold
from toolbooth.gateway.admission import caller_for
from toolbooth.gateway.changes.draft import Draft, Via
from toolbooth.gateway.changes.proposal import prepare
from toolbooth.gateway.changes.replay import replay
from toolbooth.identity.keys import find_key
from toolbooth.identity.tokens import digest_of
from toolbooth.identity.users import find_user
from toolbooth.policy.caller import User
from toolbooth.policy.decision import LASTING_CHECKS, Decision, decide
from toolbooth.policy.entries import as_document
from toolbooth.policy.rules import judge

AGENTS, ROLES, USERS = ["bot", "clerk", "night"], ["support", "sales"], ["ann", "bob", "cy"]
SENT = {
    "shop.orders.list": [{}, {"limit": 5}, {"limit": 40}],
    "shop.orders.get": [{"id": 1}, {"id": 2}],
    "shop.customers.list": [{}, {"q": "acme"}],
    "shop.orders.update": [{"id": 1}, {"id": 1, "discount": 10}, {"id": 2, "discount": 50}],
    "shop.customers.delete": [{"id": 17}],
}
RULES = [
    {"tool": "shop.orders.update", "arguments": {"discount": {"at_most": 30}}},
    {"tool": "shop.orders.update", "arguments": {"discount": {"at_most": 5, "optional": True}}},
    {"tool": "shop.orders.get", "arguments": {"id": {"one_of": [1]}}},
    {"tool": "shop.*.list", "arguments": {"limit": {"at_most": 25}}},
    {"tool": "shop.customers.list", "arguments": {"q": {"matches": "ac*"}}},
]
KEYS = [
    {},
    {"scopes": ["orders"]},
    {"user": "ann", "scopes": ["orders"]},
    {"user": "bob"},
    {"delegates": True, "scopes": ["orders", "billing"]},
    {"accounts": ["acme"]},
    {"accounts": ["acme", "globex"], "user": "cy"},
]


class Made(NamedTuple):
    key: object
    user: str | None
    account: str | None
    tool: str
    arguments: dict


def random_entries(chance, source):
    """A value for every entry that a decision reads."""

    def some(choices, share):
        return [each for each in choices if chance.random() < share]

    def role():
        return {
            "allowed_tools": some(["shop.*", "shop.orders.*", "*.list"], 0.7),
            "denied_tools": some(SENT, 0.1),
            "require": some(RULES, 0.4),
        } | ({"methods": ["list", "update"]} if chance.random() < 0.15 else {})

    def tool():
        demands = [
            ("scope", "orders"),
            ("scope", "billing"),
            ("permission", "reports"),
            ("superuser_only", True),
        ]
        return {"enabled": chance.random() < 0.9} | dict(some(demands, 0.12))

    def user():
        permissions = some(["shop.*", "shop.orders.view", "reports"], 0.5)
        return {"permissions": permissions, "superuser": chance.random() < 0.3}

    told = [("account_header", "X-Tenant"), ("page_limit", 50)]
    return {
        "sources.shop": source | dict(some(told, 0.5)),
        "methods": chance.choice([None, None, ["list", "get", "update"]]),
        **{f"roles.{name}": role() for name in ROLES},
        **{f"agents.{name}": {"role": chance.choice(ROLES)} for name in AGENTS},
        **{f"tools.{name}": tool() for name in SENT},
        **{f"users.{name}": user() for name in USERS},
    }


def make_calls(shop, chance, count):
    clients = [shop.agent(agent, **options) for agent in AGENTS for options in KEYS]
    for number in range(count):
        client, tool = chance.choice(clients), chance.choice(list(SENT))
        key = find_key(shop.gateway.store, digest_of(client.token))
        user = chance.choice(USERS) if key.delegates else key.user
        account = chance.choice([None, "acme", "acme", "initech"]) if key.accounts else None
        arguments = chance.choice(SENT[tool])
        if tool in WRITES:  # A repeat would go on with the first attempt.
            arguments = arguments | ({"note": str(number)} if "orders" in tool else {"id": number})
        headers = {
            name: value for name, value in [("X-On-Behalf-Of", user), ("X-Account-ID", account)] if value
        }
        name = chance.choice([tool, tool.replace(".", "_")])
        status = client.post(f"/tools/{name}", {"arguments": arguments}, headers=headers).status_code
        yield Made(key, user, account, tool, arguments), status < 400
        if number == count * 2 // 3:
            fold(shop.gateway.store)


def allows(snapshot, users, call):
    if call.key.agent not in snapshot.policy.agents or (call.user and not users[call.user]):
        return False
    caller = caller_for(snapshot, call.key.agent, call.key, users.get(call.user), call.account)
    tool = snapshot.tools.get(call.tool)
    return decide(snapshot, caller, tool, LASTING_CHECKS).allowed and not isinstance(
        judge(snapshot, caller, tool, call.arguments), Decision
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_replay_counts_what_deciding_each_call_would(shop, seed):
    chance, gateway = random.Random(seed), shop.gateway
    shop.upstream.answers["GET /api.json"] = description()
    shop.upstream.otherwise = {"id": 1}
    source = shop.source | {"spec": f"{shop.upstream.url}/api.json"}
    document = as_document(random_entries(chance, source))
    shop.apply(**document)
    users = {name: find_user(gateway.store, name) for name in USERS}
    calls = []
    for call, was_allowed in make_calls(shop, chance, 120):
        assert allows(gateway.snapshot(), users, call) == was_allowed
        calls.append((call, was_allowed))

    seen = Counter()
    for _ in range(40):
        offered = [*random_entries(chance, source).items(), ("agents.night", None), ("users.bob", None)]
        entries = dict(chance.sample(offered, chance.choice([1, 1, 2, 5])))
        proposal = prepare(gateway, Draft(author="test", via=Via.API, entries=entries))
        edited = {
            name: fields and User(name, tuple(fields["permissions"]), fields["superuser"])
            for name in USERS
            if (fields := entries.get(f"users.{name}", ...)) is not ...
        }
        expected = Counter(
            (not was_allowed, call.key.agent, call.tool)
            for call, was_allowed in calls
            if allows(proposal.after, users | edited, call) != was_allowed
        )
        past = replay(gateway, proposal)
        assert expected == {
            (is_allowed, each.agent, each.tool): each.calls
            for is_allowed, tally in [(False, past.newly_refused), (True, past.newly_allowed)]
            for each in tally.examples.values()
        }, entries
        assert not past.undecidable.calls
        seen.update(is_allowed for is_allowed, *_ in expected)
    assert seen[True] and seen[False]
