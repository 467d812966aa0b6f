"""Small random policies, tools and callers, for property tests of the decision."""

from dataclasses import replace
from functools import cache

from hypothesis import strategies as st

from toolbooth.policy.caller import Caller, User
from toolbooth.policy.document import Policy
from toolbooth.policy.snapshot import Snapshot
from toolbooth.tools.build import define
from toolbooth.tools.definition import Rights
from toolbooth.tools.discovery import Discovery
from toolbooth.tools.methods import Method

SOURCES, ROLES = ("crm", "crm2"), ("one", "two")
NAMES = [
    f"{source}.{resource}.{action}"
    for source in SOURCES
    for resource in "ab"
    for action in ("get", "list", "update", "delete")
]


@cache
def definition(name, method=None, **fields):
    made = define(
        name=name,
        origin=name,
        method=Method(method or name.rpartition(".")[2]),
        description="",
        schema={"type": "object"},
    )
    return replace(made, wire_name=name.replace(".", "_"), **fields)


def snapshot_of(document, definitions, like=None):
    """Sources that the document leaves out get the plainest settings."""
    sources = {each.name.partition(".")[0] for each in definitions} | set(document.get("sources", ()))
    base = {"kind": "openapi", "spec": "/unread", "base_url": "http://127.0.0.1"}
    settings = {name: base | document.get("sources", {}).get(name, {}) for name in sources}
    discoveries = {
        name: Discovery(
            digest="",
            settings="",
            version="",
            definitions=tuple(each for each in definitions if each.name.startswith(f"{name}.")),
        )
        for name in sources
    }
    return Snapshot(1, Policy.model_validate(document | {"sources": settings}), discoveries, like)


def some(**fields):
    return st.fixed_dictionaries({}, optional=fields)


rarely = st.sampled_from([False] * 5 + [True])
restrictions = st.lists(st.sampled_from(list(Method)), min_size=3)
patterns = st.sampled_from(
    ["*", "crm.*", "crm*", "CRM2.*", "*.get", "*.a.*", "*e", "crm.b.*", "system.*", "*.search*", *NAMES[:4]]
)
roles = some(
    allowed_tools=st.lists(patterns, max_size=3),
    denied_tools=st.lists(patterns, max_size=1),
    methods=restrictions,
)
tool_settings = some(
    enabled=st.booleans(),
    method=st.sampled_from(list(Method)),
    permission=st.just("special"),
    scope=st.sampled_from("xy"),
    superuser_only=rarely,
)
documents = st.fixed_dictionaries(
    {
        "roles": st.fixed_dictionaries(dict.fromkeys(ROLES, roles)),
        "agents": st.fixed_dictionaries(
            {"bot": st.fixed_dictionaries({"role": st.sampled_from(ROLES), "paused": rarely})}
        ),
        "sources": st.fixed_dictionaries(
            dict.fromkeys(
                SOURCES, some(methods=restrictions, paused=rarely, account_header=st.just("X-Tenant"))
            )
        ),
        "tools": st.dictionaries(st.sampled_from(NAMES), tool_settings, max_size=8),
    },
    optional={"methods": restrictions, "paused": rarely},
)
definitions = st.tuples(
    *(
        st.builds(
            definition,
            st.just(name),
            unreviewed=rarely,
            rights=st.sampled_from([Rights.INFERRED] * 4 + [Rights.NONE, Rights.UNDECLARED]),
        )
        for name in NAMES
    )
)
permissions = st.lists(st.sampled_from(["*", "crm.*", "*.view", "special", "crm.a.manage"]), max_size=2)
callers = st.builds(
    Caller,
    role=st.sampled_from(ROLES),
    agent=st.just("bot"),
    user=st.none() | st.builds(User, st.just("u"), permissions.map(tuple)),
    superuser=rarely,
    scopes=st.frozensets(st.sampled_from("xy")),
    accounts=st.sampled_from([(), (), ("a",), ("a", "b")]),
    account=st.sampled_from([None, None, "a", "c"]),
)
