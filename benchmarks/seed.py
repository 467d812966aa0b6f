"""Give an empty installation a past. `sizes.installed` runs this with a size and a policy file."""

import sys
from contextlib import closing
from pathlib import Path

from toolbooth.audit.summaries import fold
from toolbooth.gateway.changes.commit import commit
from toolbooth.gateway.changes.draft import Draft, Via
from toolbooth.gateway.changes.files import draft_from
from toolbooth.gateway.gateway import Gateway
from toolbooth.identity.keys import KeyOptions, create_key
from toolbooth.settings import Settings

from .fill_log import BATCH, fill_log
from .sizes import SIZES, Size
from .workload import OPERATIONS

_AUTHOR = "cli:benchmark"
_REVISIONS = 30


def seed(gateway: Gateway, size: Size, policy: Path) -> None:
    """The log comes first, since its entries must be in order of time."""
    names = [f"{source}.{each.resource}.{each.action}" for source in size.sources for each in OPERATIONS]
    starts = {role: tuple(each.rstrip("*") for each in size.patterns(role)) for role in size.agents.values()}
    tools = {role: [name for name in names if name.startswith(starts[role])] for role in starts}
    fill_log(gateway.store, size.entries, size.agents, tools, size.users)
    with draft_from(gateway, policy, _AUTHOR) as draft:
        commit(gateway, draft)
    for number, agent in enumerate(size.agents):
        create_key(gateway.store, gateway.log, agent, KeyOptions(delegates=number % 2 == 0), _AUTHOR)
    for number in range(_REVISIONS):
        draft = Draft(author=_AUTHOR, via=Via.FILE, comment="Describe a role")
        draft.update(gateway.snapshot(), f"roles.role-{number % size.roles}", description=f"Edit {number}")
        commit(gateway, draft)
    fold(gateway.store, batch=BATCH)  # As `toolbooth apply` does.


if __name__ == "__main__":
    with closing(Gateway(Settings.from_environment())) as opened:
        seed(opened, SIZES[sys.argv[1]], Path(sys.argv[2]))
