import textwrap

import pytest

from tests.support.sources import write_files
from toolbooth.errors import UncertainError
from toolbooth.sources.base import Context
from toolbooth.tools.definition import Rights

IMPORTS = "from __future__ import annotations\nfrom toolbooth.toolkit import *\n"


@pytest.fixture
def crm(opened, tmp_path):
    def load(code, **config):
        write_files(tmp_path, {"crm.py": IMPORTS + textwrap.dedent(code)})
        return opened("crm", kind="python", path=str(tmp_path / "crm.py"), **config)

    return load


def doing(statement, kind="def"):
    return f"""
    import asyncio, sys
    class GetThingTool(Tool):
        {kind} call(self):
            {statement}
    """


def test_name_method_text_and_schema_come_from_the_class(crm):
    tool = crm('''
        class FindCustomerTool(Tool):
            """Find customers.

            :param q: Search words
            """
            def call(self, q: str, size: float = 1, ids=None) -> NeverImported:
                """
                :param size: Size {@min 0} {@max 1.5}
                :param int[] ids: Which
                """
    ''').tools["crm.find_customer"]
    assert (tool.method, tool.description, tool.caution) == ("search", "Find customers.", "")
    assert tool.schema == {
        "type": "object",
        "properties": {
            "q": {"type": "string", "description": "Search words"},
            "size": {"type": "number", "description": "Size", "default": 1, "minimum": 0, "maximum": 1.5},
            "ids": {"type": "array", "items": {"type": "integer"}, "description": "Which", "default": None},
        },
        "required": ["q"],
        "additionalProperties": False,
    }


def test_given_attributes_win_and_any_object_with_them_will_do(crm):
    source = crm("""
        import subprocess
        from flask import request
        class Plain:
            description = "Given"
            method = "GET"
            permission = None
            input_schema = {"type": "object", "properties": {"user-id": {"type": "string"}}}
            def __init__(self, name):
                self.name = name
            def call(self, **arguments):
                return [self.name, self.context.agent, arguments]
        one, two = Plain("one"), Plain("crm.two")
    """)
    assert list(source.tools) == ["crm.one", "crm.two"]
    assert (source.tools["crm.one"].method, source.tools["crm.one"].description) == ("get", "Given")
    assert source.call("crm.one", user_id="7") == ["one", "helpdesk", {"user-id": "7"}]


def test_rights_are_as_declared_and_a_write_is_never_a_system_tool(crm):
    source = crm("""
        class Base(Tool):
            scope = "crm__read"
        class GetA(Base):
            permission, system, categories = "a.view", True, ["billing"]
            def call(self): ...
        class GetB(Tool):
            permission, superuser_only = DOWNSTREAM, True
            def call(self): ...
        class DeleteC(Tool):
            permission, system = None, True
            def call(self): ...
        class GetD(Tool):
            def call(self): ...
    """)
    assert source.found.skipped == []
    a, b, c, d = source.tools.values()
    assert [each.rights for each in (a, b, c, d)] == [
        Rights.EXPLICIT,
        Rights.DOWNSTREAM,
        Rights.NONE,
        Rights.UNDECLARED,
    ]
    assert (a.permission, a.scope, a.system, a.categories) == ("a.view", "crm__read", True, ("billing",))
    assert b.superuser_only and not c.system
    assert d.description == ""


def test_an_endpoint_gives_a_tool_for_each_public_method(crm):
    source = crm("""
        class Invoices(Endpoint):
            permission = "invoices.view"
            def index(self): ...
            def get(self, id: int): ...
            def search(self, q: str): ...
            def update(self, id: int, note: str): ...
            @staticmethod
            def validate(number: int): return number
            def _private(self): ...
    """)
    assert {name: (tool.method, not tool.caution) for name, tool in source.tools.items()} == {
        "crm.invoices.list": ("list", True),
        "crm.invoices.get": ("get", True),
        "crm.invoices.search": ("search", False),
        "crm.invoices.update": ("update", False),
        "crm.invoices.validate": ("action", False),
    }
    assert source.call("crm.invoices.validate", number=3) == 3
    plan = source.plan("crm.invoices.update", id=1, note="Paid")
    assert (plan.fields, plan.target) == ({"note": "Paid"}, {"id": 1})
    assert plan.read_with == source.tools["crm.invoices.get"].origin


def test_arguments_arrive_as_their_types_and_results_leave_as_json(crm):
    source = crm("""
        import dataclasses, datetime, decimal, pydantic
        class Line(pydantic.BaseModel):
            price: decimal.Decimal
        @dataclasses.dataclass
        class Bill:
            due: datetime.date
            line: Line
            id: int
        class GetBillTool(Tool):
            def call(self, day: datetime.date, line: Line, id: int):
                return Bill(day + datetime.timedelta(1), Line(price=line.price * 3), id)
    """)
    result = source.call("crm.get_bill", day="2026-02-28", line={"price": 19.99}, id=10**20 + 1)
    assert result == {"due": "2026-03-01", "line": {"price": "59.97"}, "id": 10**20 + 1}
    error = source.failure("crm.get_bill", day="2026-02-30", line={"price": 1}, id=1)
    assert error.code == "invalid_arguments" and error.message.startswith("day: ")


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_each_call_has_a_fresh_instance_and_its_own_context(crm, kind):
    source = crm(
        doing(
            "self.n = getattr(self, 'n', 0) + 1; return self.n, self.context.user, current_context().user",
            kind,
        )
    )
    assert [source.call("crm.get_thing", Context("a", user)) for user in "xy"] == [
        [1, "x", "x"],
        [1, "y", "y"],
    ]


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize(
    ("statement", "code", "message", "details", "private"),
    [
        ("raise InvalidParams('No such id')", "invalid_arguments", "No such id", {"rpc_code": -32602}, ""),
        ("raise ProtocolError('Busy', -32005)", "tool_error", "Busy", {"rpc_code": -32005}, ""),
        ("self.require_superuser()", "superuser_only", "Only a superuser may do this.", {}, ""),
        (
            "raise KeyError('dsn')",
            "tool_error",
            "The tool failed. The log says why.",
            {},
            "KeyError: 'dsn' (crm.py, line 7)",
        ),
        (
            "sys.exit(4)",
            "tool_error",
            "The tool failed. The log says why.",
            {},
            "SystemExit: 4 (crm.py, line 7)",
        ),
    ],
)
def test_exceptions_are_mapped(crm, kind, statement, code, message, details, private):
    error = crm(doing(statement, kind)).failure("crm.get_thing")
    assert (error.code, error.message, error.details, error.private) == (code, message, details, private)


def test_a_superuser_passes_the_check(crm):
    assert (
        crm(doing("return self.require_superuser()")).call("crm.get_thing", Context("a", is_superuser=True))
        is None
    )


def test_coroutines_share_a_loop_and_stop_at_the_timeout(crm):
    source = crm(doing("return id(asyncio.get_running_loop())", "async def"))
    assert source.call("crm.get_thing") == source.call("crm.get_thing")
    error = crm(doing("await asyncio.sleep(60)", "async def"), timeout=0.05).failure("crm.get_thing")
    assert isinstance(error, UncertainError) and error.code == "upstream_timeout"


@pytest.mark.settings(max_calls_in_flight=2)
def test_a_plain_function_is_given_up_at_the_timeout_and_holds_its_place_until_it_ends(crm):
    source = crm(doing("__import__('time').sleep(5)"), timeout=0.02)
    errors = [source.failure("crm.get_thing") for _ in range(3)]
    assert [error.code for error in errors] == ["upstream_timeout", "upstream_timeout", "unavailable"]
    assert [isinstance(error, UncertainError) for error in errors] == [True, True, False]


def test_attributes_may_be_properties_and_objects_frozen(crm):
    source = crm("""
        import dataclasses
        class Computed(Tool):
            name = property(lambda self: "get_one")
            system = property(lambda self: False)
            permission = property(lambda self: "one.view")
            def call(self): raise ProtocolError(-32042, "Code first")
        @dataclasses.dataclass(frozen=True)
        class Frozen:
            name: str = "get_two"
            def call(self): return self.context.agent
        two = Frozen()
        class GetThree(Tool):
            input_schema = {"type": "object", "properties": {"q": {"type": "string"}}}
            def call(self, arguments): pass
    """)
    assert (source.tools["crm.get_one"].permission, source.tools["crm.get_one"].system) == ("one.view", False)
    error = source.failure("crm.get_one")
    assert (error.message, error.details["rpc_code"]) == ("Code first", -32042)
    assert source.call("crm.get_two") == "helpdesk"
    assert "`input_schema` has no arguments" in source.found.skipped[0]


@pytest.mark.settings(max_answer_size=100)
@pytest.mark.parametrize(
    ("result", "cause"), [("object()", "JSON"), ("'x' * 200", "TOOLBOOTH_MAX_ANSWER_SIZE")]
)
def test_a_result_that_cannot_be_passed_on_does_not_say_that_nothing_ran(crm, result, cause):
    error = crm(doing(f"return {result}")).failure("crm.get_thing")
    assert isinstance(error, UncertainError) and cause in error.message


def test_a_preview_describes_the_write_without_running_it(crm):
    source = crm("""
        class SendMailTool(Tool):
            async def preview(self, to): return f"Mail {to} as {self.context.agent}"
            def call(self, to: str, api_key: str): raise SystemExit
        class SetPriceTool(Tool):
            def preview(self, **given): return {"summary": "Reprice", "price": given["cents"] / 100}
            def call(self, cents: int): raise SystemExit
    """)
    plan = source.plan("crm.send_mail", to="sales", api_key="marker")
    assert plan.summary == "Mail sales as helpdesk"
    assert "sales" in plan.request and "marker" not in plan.request
    plan = source.plan("crm.set_price", cents=150)
    assert (plan.summary, plan.told, plan.fields) == ("Reprice", {"price": 1.5}, {"cents": 150})


def test_a_broken_tool_is_reported_and_the_rest_carry_on(crm):
    source = crm("""
        class Good(Tool):
            def call(self): ...
        class Twin(Good):
            name = "good"
        class BadMethod(Good):
            method = "fetch"
        class BadHint(Tool):
            def call(self, x: Unknown): ...
        class BadPermission(Good):
            permission = ["a"]
        class NoCall(Tool):
            def run(self): ...
    """)
    assert list(source.tools) == ["crm.good"]
    reasons = dict(line.split(": ", 1) for line in source.found.skipped)
    assert "same name" in reasons["Twin"] and "'fetch' is not a method" in reasons["BadMethod"]
    assert "no `call` method" in reasons["NoCall"]
    assert "Unknown" in reasons["BadHint"] and "permission" in reasons["BadPermission"]
