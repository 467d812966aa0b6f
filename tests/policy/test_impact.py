from hypothesis import given
from hypothesis import strategies as st

from tests.support.policies import ROLES, definitions, documents, snapshot_of
from toolbooth.policy.caller import Caller
from toolbooth.policy.decision import visible
from toolbooth.policy.impact import impact


def catalog(document, tools, role):
    """What the role's most entitled caller really gets, from a snapshot that shares nothing."""
    sources = {name: source | {"paused": False} for name, source in document["sources"].items()}
    snapshot = snapshot_of(document | {"paused": False, "sources": sources}, tools)
    return {tool.name for tool in visible(snapshot, Caller(role, scopes=frozenset("xy"), superuser=True))}


@given(
    documents,
    documents,
    definitions,
    definitions,
    st.sets(st.sampled_from(["roles", "agents", "sources", "tools", "methods", "found"])),
)
def test_predicted_gains_and_losses_equal_the_difference_between_real_catalogs(
    old, other, old_tools, other_tools, parts
):
    new = old | {part: other[part] for part in parts & other.keys()}
    new_tools = other_tools if "found" in parts else old_tools
    before = snapshot_of(old, old_tools)
    predicted = {
        shift.entry: ({tool.name for tool in shift.gained}, {tool.name for tool in shift.lost})
        for shift in impact(before, snapshot_of(new, new_tools, before))
    }
    subjects = {f"roles.{role}": (role, role) for role in ROLES}
    if len(set(move := (old["agents"]["bot"]["role"], new["agents"]["bot"]["role"]))) == 2:
        subjects["agents.bot"] = move
    for entry, (old_role, new_role) in subjects.items():
        had, has = catalog(old, old_tools, old_role), catalog(new, new_tools, new_role)
        assert predicted.pop(entry, (set(), set())) == (has - had, had - has)
    assert predicted == {}
