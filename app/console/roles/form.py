"""A role as a form, and back."""

from typing import Any, Self

from wtforms import (
    FieldList,
    FormField,
    HiddenField,
    RadioField,
    SelectChoice,
    SelectMultipleField,
    StringField,
    TextAreaField,
)

from ...policy.document import Confirming, Role
from ...policy.problems import Path, Problem
from ...tools.methods import Method
from ..forms import PageForm, add_error, restriction, stripped, unix_lines
from .rule_form import RuleForm, as_rows, from_rows, is_blank

RULES = ("require", "auto_approve")

_CONFIRMING = [
    SelectChoice(Confirming.APPROVER, "An approver: one person sees what will change, and approves it"),
    SelectChoice(Confirming.TWO_APPROVERS, "Two approvers: two different people must approve"),
    SelectChoice(
        Confirming.CALLER, "The caller: the agent confirms its own writes. This proves no human approval"
    ),
]
_LISTING = [
    SelectChoice("all", "All its tools"),
    SelectChoice(
        "search", "Only search: the agent looks tools up as it needs them, which keeps its prompt small"
    ),
]


class RoleForm(PageForm):
    base = HiddenField()
    name = StringField("Name", default="")
    description = TextAreaField("Description", default="")
    allowed_tools = TextAreaField(
        "Allow", default="", description="One pattern a line. * matches anything, dots included."
    )
    denied_tools = TextAreaField("Deny", default="", description="A deny always wins.")
    methods = SelectMultipleField("Methods", choices=[SelectChoice(each, each) for each in Method])
    confirmation = RadioField("Who confirms a write", choices=_CONFIRMING, default=Confirming.APPROVER)
    listing = RadioField("The catalog lists", choices=_LISTING, default="all")
    rate_limit = StringField("Rate limit", default="")
    require = FieldList(FormField(RuleForm))
    auto_approve = FieldList(FormField(RuleForm))

    @classmethod
    def showing(cls, name: str, role: Role, base: int | None) -> Self:
        data = role.model_dump(mode="json") | {
            "name": name,
            "base": base,
            "allowed_tools": "\n".join(role.allowed_tools),
            "denied_tools": "\n".join(role.denied_tools),
            "methods": list(Method) if role.methods is None else role.methods,
        }
        rules = {kind: [as_rows(rule) for rule in getattr(role, kind)] for kind in RULES}
        return cls(formdata=None, data=data | rules)

    def reach(self, saved: Role) -> dict[str, Any]:
        """The fields that say which tools the role has."""
        fields = {name: self[name].data for name in ("allowed_tools", "denied_tools", "listing")}
        methods = restriction(self.methods.data or (), saved.methods)
        return fields if methods is None else fields | {"methods": methods}

    def entry(self, at: Path, saved: Role) -> dict[str, Any]:
        rules = {
            kind: [from_rows(rule.data, (*at, kind, index)) for index, rule in enumerate(self._rules(kind))]
            for kind in RULES
        }
        return self.reach(saved) | {
            "description": unix_lines(self.description.data),
            "confirmation": self.confirmation.data,
            "rate_limit": stripped(self.rate_limit.data) or None,
            **rules,
        }

    def _rules(self, kind: str) -> list[Any]:
        return [rule for rule in self[kind] if not is_blank(rule.data)]

    def place_on_rule(self, problem: Problem) -> bool:
        """If the problem is with one rule, it is put beside that."""
        match problem.path:
            case ("roles", _, str(kind), int(index), *_) if kind in RULES:
                add_error(self._rules(kind)[index].tool, problem.message)
                return True
        return False

    def resized(self, button: str) -> Self:
        """`button` names a list to add to, such as `require-0-tests`, or an item to take out of one."""
        data = self.data
        for kind in RULES:
            lists = [(self[kind], data[kind])]
            lists += [(rule.tests, each["tests"]) for rule, each in zip(self[kind], data[kind], strict=True)]
            for field, items in lists:
                items[:] = [item for entry, item in zip(field, items, strict=True) if entry.name != button]
                if field.name == button:
                    items.append({"tests": [{}]} if button == kind else {})
        return type(self)(formdata=None, data=data)
