"""Print the seconds taken to replay a new argument rule on every tool of the roles named, or of all."""

import sys
import time
from contextlib import closing

from toolbooth.gateway.changes.draft import Draft, Via
from toolbooth.gateway.changes.proposal import prepare
from toolbooth.gateway.changes.replay import replay
from toolbooth.gateway.gateway import Gateway
from toolbooth.settings import Settings

_RULE = {"tool": "*", "arguments": {"id": {"at_most": 80_000}}}

if __name__ == "__main__":
    with closing(Gateway(Settings.from_environment())) as gateway:
        snapshot, draft = gateway.snapshot(), Draft(author="cli:benchmark", via=Via.API)
        for role in sys.argv[1:] or snapshot.policy.roles:
            draft.update(snapshot, f"roles.{role}", require=[_RULE])
        proposal, started = prepare(gateway, draft), time.perf_counter()
        past = replay(gateway, proposal)
        print(time.perf_counter() - started, past.calls)
