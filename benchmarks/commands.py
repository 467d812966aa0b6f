"""Timing the commands."""

import re
import sys
from collections.abc import Callable
from functools import partial
from itertools import count

from msgspec import json

from .installation import Installation
from .processes import SERVER_CORE, Finished, run
from .timing import Sample, Stopwatch
from .visits import REPLAY_LIMIT
from .workload import RESOURCES

_PLAIN = [
    "tools",
    "tools --json",
    "explain agent-0 office0.sales_orders.get",
    "export",
    "key create agent-2",
    "key list",
    "source refresh office0",
    "log export --agent agent-3 --since 24h",
    "log checkpoint",
]


def time_commands(watch: Stopwatch, installation: Installation) -> None:
    def sample(line: str, note: Callable[[Finished], str] = _memory) -> Sample:
        finished = installation.run(*line.split())
        return Sample(finished.seconds, note(finished))

    watch.time("toolbooth --help", partial(sample, "--help"), 0.3)
    for line in _PLAIN:
        watch.time(f"toolbooth {line}", partial(sample, line), None)
    watch.time("toolbooth log verify", partial(sample, "log verify", _verified), None)
    watch.time("toolbooth log export", partial(sample, "log export", _exported), None)
    for roles in (["role-0"], []):
        name = f"Replay of an argument rule on every tool of {roles[0] if roles else 'every role'}"
        watch.time(name, partial(_replay, installation, roles), REPLAY_LIMIT)
    _time_apply(watch, installation)


def _replay(installation: Installation, roles: list[str]) -> Sample:
    finished = run([sys.executable, "-m", "benchmarks.replay", *roles], installation.environment, SERVER_CORE)
    seconds, calls = finished.output.split()
    return Sample(float(seconds), f"{int(calls):,} calls, {_memory(finished)}")


def _time_apply(watch: Stopwatch, installation: Installation) -> None:
    """The file is the whole policy, users included."""
    policy, edits = json.decode((installation.folder / "policy.json").read_bytes()), count()

    def apply(changed: bool, *options: str) -> Sample:
        if changed:
            policy["roles"]["role-2"]["denied_tools"] = [f"*.{RESOURCES[next(edits)]}.*", "*.search"]
        finished = installation.run("apply", installation.write("edited.json", policy), "--force", *options)
        return Sample(finished.seconds, _memory(finished))

    watch.time("toolbooth apply --dry-run, one role changed", partial(apply, True, "--dry-run"), None)
    watch.time("toolbooth apply, one role changed", partial(apply, True), None)
    watch.time("toolbooth apply, unchanged", partial(apply, False), None)


def _memory(finished: Finished) -> str:
    return f"peak {finished.peak_megabytes:,.0f} MB"


def _exported(finished: Finished) -> str:
    return _memory(finished) + ("" if finished.peak_megabytes < 150 else ", **over 150 MB**")


def _verified(finished: Finished) -> str:
    """Starting takes so much of the time that a short log's rate says nothing."""
    entries = int(re.findall(r"checked: (\d+)", finished.output)[0])
    rate = entries / finished.seconds
    return f"{rate:,.0f} entries/s" + (", **under 100,000**" if rate < 100_000 < entries else "")
