from hypothesis import given
from hypothesis import strategies as st

from tests.support.policies import NAMES, ROLES, definitions, documents, snapshot_of
from toolbooth.policy.caller import Caller
from toolbooth.policy.decision import decide, granted
from toolbooth.policy.snapshot import Snapshot

PARTS = st.sets(st.sampled_from(["roles", "sources", "tools", "methods", "paused", "found"]))


def verdicts(snapshot):
    return [
        [tool.name for tool in granted(snapshot, role)]
        + [decide(snapshot, Caller(role), snapshot.tools.get(name)) for name in NAMES]
        for role in ROLES
    ]


@given(documents, documents, definitions, definitions, PARTS)
def test_a_snapshot_that_shares_with_a_used_one_decides_like_a_fresh_one(one, other, tools, others, parts):
    old, donor = snapshot_of(one, tools), snapshot_of(other, others)
    earlier = verdicts(old)
    # What is left alone stays the same object, as in a draft, so that it is really shared.
    policy = old.policy.model_copy(update={part: getattr(donor.policy, part) for part in parts - {"found"}})
    found = (donor if "found" in parts else old).discoveries
    assert verdicts(Snapshot(2, policy, found, old)) == verdicts(Snapshot(2, policy, found))
    assert verdicts(old) == earlier
