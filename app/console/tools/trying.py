"""Calling a tool as an agent would, and previewing a write without one."""

from dataclasses import dataclass
from typing import Any

from flask import request
from flask.typing import ResponseReturnValue
from wtforms import SelectChoice, SelectField, StringField

from ... import jsontext
from ...errors import ToolboothError
from ...front import current_gateway
from ...gateway.admission import Claim, Visit, admit
from ...gateway.call import Result
from ...gateway.calls import call_tool, run_confirmation
from ...gateway.confirmations.preview import Preview
from ...gateway.confirmations.rehearsal import rehearse
from ...gateway.gateway import Gateway
from ...identity.keys import is_among_newest, keys_where
from ...policy.caller import Caller
from ...policy.decision import ROLE_CHECKS, Decision, decide
from ...policy.explain import explain
from ...policy.snapshot import Snapshot
from ...policy.tool import Tool
from ...store.models.confirmations import ConfirmationRow
from ...tools.definition import Arguments
from ...tools.sensitive import mask_secrets
from ..access import current_staff
from ..forms import PageForm, form_page, stripped
from .arguments import arguments_from, field_name, fields_for, place_faults
from .lookup import blueprint, tool_named
from .parameters import parameters_of

_CLAIMED = ("agent", "key", "user", "account")
_KEYS_OFFERED = 10  # Of each agent. Naming a user finds their own key.
_LONGEST_IN_LINK = 1500


class CallerForm(PageForm):
    agent = SelectField("Agent", default="", validate_choice=False)
    key = SelectField("Key", default="", validate_choice=False)
    user = StringField("User", description="Whom the agent acts for.")
    account = StringField("Account")

    def offer(self, gateway: Gateway, snapshot: Snapshot, tool: Tool) -> None:
        agents = []
        for name, agent in sorted(snapshot.policy.agents.items()):
            allowed = decide(snapshot, Caller(agent.role), tool, ROLE_CHECKS).allowed
            group = "Its role may call this" if allowed else "Will be refused"
            agents.append(SelectChoice(name, f"{name} ({agent.role})", optgroup=group))
        self.agent.choices = sorted(agents, key=lambda choice: choice.optgroup or "")
        keys = sorted(keys_where(gateway.store, is_among_newest(_KEYS_OFFERED)), key=lambda key: key.agent)
        self.key.choices = [
            SelectChoice("", "The agent's newest that suits"),
            *(SelectChoice(key.prefix, f"{key.prefix}…", optgroup=key.agent) for key in keys),
        ]

    def claim(self) -> Claim:
        given: dict[str, Any] = {name: stripped(self[name].data) or None for name in _CLAIMED}
        for name, text in given.items():
            if text and not text.isprintable():
                raise ToolboothError(f"The {name} must be plain text on one line.")
        return Claim("console", staff=current_staff().name, **given)


@dataclass
class Trial:
    """How it went. With neither a result nor an error, there is a preview."""

    result: Result | None = None
    preview: Preview | None = None
    held: ConfirmationRow | None = None
    error: ToolboothError | None = None
    refusal: Decision | None = None  # The true reason, which the agent may not have been told.
    question: dict[str, Any] | None = None  # What to ask the explanation page.


@blueprint.route("/<name>/try", methods=["GET", "POST"])
def attempt(name: str) -> ResponseReturnValue:
    gateway = current_gateway()
    snapshot = gateway.snapshot()
    tool = tool_named(snapshot, name)
    parameters, trial = parameters_of(tool), None
    form = type("TryForm", (CallerForm,), fields_for(parameters))(agent=request.args.get("agent", ""))
    form.offer(gateway, snapshot, tool)
    if form.validate_on_submit():
        arguments = arguments_from(form, parameters)
        if not form.errors:
            trial = _try(gateway, form, tool, arguments)
    if trial and trial.error and trial.error.code == "invalid_arguments":
        place_faults(form, trial.error.message)
    fields = [(each, form[field_name(each.name)]) for each in parameters]
    return form_page("tools/try.html", form, snapshot=snapshot, tool=tool, fields=fields, trial=trial)


def _try(gateway: Gateway, form: CallerForm, tool: Tool, arguments: Arguments) -> Trial:
    try:
        claim = form.claim()
        _check_size(gateway, arguments)
        if "preview" in request.form:
            return Trial(preview=rehearse(gateway, claim, tool.name, arguments))
        if not claim.agent:
            raise ToolboothError("Choose an agent to run it as.")
        return _run(admit(gateway, claim), tool, arguments)
    except ToolboothError as error:
        return Trial(error=error)


def _check_size(gateway: Gateway, arguments: Arguments) -> None:
    settings = gateway.settings
    if jsontext.nested_beyond({"arguments": arguments}, settings.max_request_nesting):
        raise ToolboothError(f"The arguments are nested beyond {settings.limit('max_request_nesting')}.")


def _run(visit: Visit, tool: Tool, arguments: Arguments) -> Trial:
    confirming = request.form.get("confirm")
    try:
        outcome = (
            run_confirmation(visit, confirming) if confirming else call_tool(visit, tool.name, arguments)
        )
    except ToolboothError as error:
        decision = explain(visit.snapshot, visit.caller, tool.name, arguments).decision
        if decision.allowed:
            return Trial(error=error)
        return Trial(error=error, refusal=decision, question=_question(visit, tool, arguments))
    if isinstance(outcome, Result):
        return Trial(result=outcome)
    return Trial(held=outcome.row, preview=visit.gateway.confirmations.content(outcome.row).preview)


def _question(visit: Visit, tool: Tool, arguments: Arguments) -> dict[str, Any]:
    """It becomes a URL, which proxies log and limit."""
    caller, text = visit.caller, jsontext.dumps(mask_secrets(arguments, tool.definition.schema)).decode()
    return {
        "agent": caller.agent,
        "key": caller.key,
        "user": caller.user_name,
        "account": caller.account,
        "tool": tool.name,
        "arguments": text if len(text) <= _LONGEST_IN_LINK else None,
    }
