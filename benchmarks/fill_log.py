"""Fill a log with made-up but validly chained history."""

import random
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import accumulate, islice

from toolbooth import clock
from toolbooth.audit.chain import Chain
from toolbooth.audit.entry import Entry, Kind, Outcome
from toolbooth.audit.rows import body, microseconds
from toolbooth.audit.summaries import fold
from toolbooth.store.store import Store

BATCH = 50_000
SPAN = timedelta(days=30)
WRITES = ("create", "update", "delete")


def fill_log(
    store: Store,
    count: int,
    agents: Mapping[str, str],
    tools: Mapping[str, Sequence[str]],
    users: Sequence[str],
) -> None:
    """`agents` gives each agent's role, and `tools` each role's tools. A few of each get most of the calls.

    Every second agent, the busiest too, acts for users picked evenly from all. The log must be empty.
    """
    chain, entries = Chain(store), _entries(agents, tools, users)
    end = microseconds(clock.now())
    step = SPAN // timedelta(microseconds=1) // count
    for done in range(0, count, BATCH):
        bodies = [body(entry, 16384) for entry in islice(entries, min(BATCH, count - done))]
        times = [end - (count - done - n) * step for n in range(len(bodies))]
        with store.database.transaction() as connection:
            chain.append(connection, bodies, times)
    fold(store, batch=BATCH)


def _entries(
    agents: Mapping[str, str], tools: Mapping[str, Sequence[str]], users: Sequence[str]
) -> Iterator[Entry]:
    chance = random.Random(1)
    names, roles = list(agents), [role for role in tools if tools[role]]
    ranks = list(accumulate(1 / rank for rank in range(1, max(len(names), *map(len, tools.values())) + 1)))

    def popular(choices: Sequence[str]) -> str:
        return chance.choices(choices, cum_weights=ranks[: len(choices)])[0]

    for_users = set(names[::2])
    while True:
        agent, luck = popular(names), chance.random()
        role = agents[agent]
        stray = luck < 0.03 or not tools.get(role)
        tool = popular(tools[chance.choice(roles)][:5] if stray else tools[role])
        call = {
            "kind": Kind.CALL,
            "call_id": f"{chance.getrandbits(96):024x}",
            "agent": agent,
            "role": role,
            "user": chance.choice(users) if agent in for_users else None,
            "tool": tool,
            "arguments": {"id": chance.randrange(1, 100_000)},
            "revision": 1,
            "duration_ms": chance.lognormvariate(3, 0.7),
        }
        yield from _story(call, stray and tool not in tools.get(role, ()), luck)


def _story(call: dict, refused: bool, luck: float) -> Iterator[Entry]:
    asked = {"via": "mcp"}
    answered = asked | {
        "upstream_status": 200,
        "result_size": 1024,
        "result_sha256": call["call_id"] * 2 + "0" * 16,
    }
    if refused:
        yield Entry(**call, outcome=Outcome.REFUSED, reason="not_in_role", detail=asked)
    elif luck > 0.99:
        failed = asked | {"upstream_status": 500, "message": "The upstream answered 500."}
        yield Entry(**call, outcome=Outcome.ERROR, reason="upstream_error", detail=failed)
    elif call["tool"].endswith(WRITES):
        held = {"confirmation": call["call_id"]}
        yield Entry(**call, outcome=Outcome.HELD, detail=asked | held)
        approval = call | {"kind": Kind.CONFIRMATION, "arguments": None, "duration_ms": None}
        yield Entry(**approval, outcome=Outcome.OK, reason="approved", staff="approver", detail=held)
        yield Entry(**call, outcome=Outcome.STARTED, reason="approved", detail=asked | held)
        yield Entry(**call, outcome=Outcome.OK, detail=answered | held | {"closes": True})
    else:
        yield Entry(**call, outcome=Outcome.OK, detail=answered)
