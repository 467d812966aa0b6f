"""The policy document. A revision stores it, and a policy file has its shape."""

import re
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictFloat, StrictInt, StringConstraints, model_validator

from .fields import (
    MethodWord,
    Name,
    Patterns,
    Rate,
    Restriction,
    SourceName,
    Strict,
    UserName,
    Words,
    keyword,
)
from .sources import AnySource

Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]
Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Scalar = bool | StrictInt | StrictFloat | str
SUMMARY_ARGUMENT = re.compile(r"\{([A-Za-z_][\w.]*)\}")  # As in `Refund order {id}`.


class ToolConfig(Strict):
    enabled: bool | None = None
    method: MethodWord | None = None
    description: Text = ""
    # Factories, since copying a default would be a third of the time that a revision takes to load.
    params: dict[str, Text] = Field(default_factory=dict)
    categories: Words = Field(default_factory=list)
    permission: Word | None = None
    scope: Word | None = None
    superuser_only: bool | None = None
    summary: Text = ""
    read_with: Word | None = None


class ArgumentTest(Strict):
    """Every test that is given must hold. With none, any value will do."""

    equals: Scalar | list[Any] | dict[str, Any] | None = None
    one_of: list[Scalar | None] | None = None
    at_least: StrictInt | StrictFloat | None = Field(default=None, allow_inf_nan=False)
    at_most: StrictInt | StrictFloat | None = Field(default=None, allow_inf_nan=False)
    matches: str | None = None
    optional: bool = False

    @model_validator(mode="before")
    @classmethod
    def _has_no_blank(cls, data: Any) -> Any:
        for key, item in data.items() if isinstance(data, dict) else ():
            if item is None and key in cls.model_fields:
                raise ValueError(
                    f"{key} is blank. Give it a value, or leave it out. For null, write one_of: [null]."
                )
        return data

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not self.plain().keys() - {"optional"}:
            raise ValueError("Give equals, one_of, at_least, at_most or matches.")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("at_least is above at_most, so no value could pass.")
        return self


def _test(value: Any) -> Any:
    """Picks the side of the union, so that a mistake is reported once and in its own place."""
    if isinstance(value, dict | ArgumentTest):
        return ArgumentTest.model_validate(value)
    if keyword(value) != "any":
        raise ValueError("Write `any`, or a test such as {equals: 1} or {at_most: 30}.")
    return "any"


class ArgumentRule(Strict):
    tool: Word
    arguments: dict[Word, Annotated[ArgumentTest | Literal["any"], BeforeValidator(_test)]] | None = None


class Confirming(StrEnum):
    APPROVER = "approver"
    TWO_APPROVERS = "two_approvers"
    CALLER = "caller"

    @property
    def approvals(self) -> int:
        return {"caller": 0, "approver": 1, "two_approvers": 2}[self]


class Role(Strict):
    description: Text = ""
    allowed_tools: Patterns = []
    denied_tools: Patterns = []
    methods: Restriction | None = None
    confirmation: Annotated[Confirming, BeforeValidator(keyword)] = Confirming.APPROVER
    rate_limit: Rate | None = None
    listing: Annotated[Literal["all", "search"], BeforeValidator(keyword)] = "all"
    require: list[ArgumentRule] = []
    auto_approve: list[ArgumentRule] = []


class Agent(Strict):
    role: str
    description: Text = ""
    paused: bool = False


class Expectation(Strict):
    agent: str
    may: Patterns = []
    may_not: Patterns = []

    def sentences(self) -> list[str]:
        sides = (("may", self.may), ("may not", self.may_not))
        return [f"{self.agent} {verb} call {pattern}" for verb, patterns in sides for pattern in patterns]


class Policy(Strict):
    paused: bool = False
    methods: Restriction | None = None
    categories: dict[Name, Words] = {}
    sources: dict[SourceName, AnySource] = {}
    tools: dict[Word, ToolConfig] = {}
    roles: dict[Name, Role] = {}
    agents: dict[Name, Agent] = {}
    expect: list[Expectation] = []


class UserConfig(Strict):
    permissions: Patterns = []
    superuser: bool = False


class PolicyFile(Policy):
    """A Toolbooth policy file, as `toolbooth apply` takes it."""

    revision: int | None = Field(default=None, ge=0)
    users_revision: int | None = Field(default=None, ge=0)
    users: dict[UserName, UserConfig] = {}


def file_schema() -> dict[str, Any]:
    """The JSON Schema of a policy file, for editors."""
    schema = PolicyFile.model_json_schema()
    schema["properties"]["$schema"] = {"type": "string"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
