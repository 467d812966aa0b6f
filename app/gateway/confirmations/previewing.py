"""Making a preview: planning the write, and reading the record that it would change."""

from dataclasses import dataclass, replace
from typing import Any

from ... import jsontext
from ...audit.entry import Outcome
from ...errors import ToolboothError
from ...policy.decision import Decision, decide
from ...policy.rules import judge, requirements
from ...policy.tool import Tool
from ...sources.base import Answer, Plan
from ...sources.scrubbing import scrubbed
from ...tools.definition import Arguments
from ...tools.methods import Method
from ...tools.sensitive import mask_secrets
from ..admission import Visit
from ..call import Call
from ..redaction import WITHHELD, masked_texts, personal_fields
from .preview import Preview, Record, View, seen_digest, unseen, unwrapped, view


@dataclass(frozen=True)
class Reading:
    answer: Any
    record: Record
    etag: str | None


def make_preview(call: Call, tool: Tool, arguments: Arguments) -> Preview:
    plan, reader = _plan_write(call, tool, arguments)
    reading, notice = None, ""
    if reader:
        try:
            reading = _read_record(call, tool, plan, reader)
        except ToolboothError as error:
            if error.code == "unavailable":
                raise
            notice = f"The current record could not be read, so its values are not shown. {error.message}"
    elif tool.method in (Method.UPDATE, Method.DELETE):
        notice = "No tool reads this record, so its current values are not shown."
    masked = mask_secrets(arguments, tool.definition.schema)
    notice = scrubbed(notice, masked_texts(arguments, masked))
    return Preview(
        staff=view(tool, plan, arguments, reading.record if reading else None),
        request=plan.request,
        target={name: masked[name] for name in plan.target},
        notice=f"{notice} {unseen(arguments, masked)}".strip(),
        plan=replace(plan, request=""),
        read_with=reader.name if reader else None,
        answer=reading.answer if reading else None,
        seen=seen_digest(tool, plan, reading.record) if reading else None,
    )


def preview_again(call: Call, tool: Tool, preview: Preview) -> tuple[bool, str | None]:
    """Whether all is as the approver saw it, and the record's ETag. An error if that cannot be told."""
    plan, reader = _plan_write(call, tool, call.arguments)
    if not jsontext.same([plan.summary, plan.told], [preview.plan.summary, preview.plan.told]):
        return False, None
    if preview.seen is None or reader is None:
        return preview.seen is None, None
    try:
        reading = _read_record(call, tool, plan, reader)
    except ToolboothError as error:
        if error.details.get("upstream_status") in (404, 410):
            return False, None
        # The upstream's explanation may hold values that this agent may not read.
        message = "The record could not be read again, so nothing ran. Try again shortly."
        raise ToolboothError(message, error.code if error.status >= 500 else "upstream_error") from None
    return seen_digest(tool, plan, reading.record) == preview.seen, reading.etag


def agent_view(visit: Visit, tool: Tool, arguments: Arguments, preview: Preview) -> View:
    """With the record's values, less personal fields, only if the agent could read them itself."""
    if not _may_read(visit, tool, preview):
        return view(tool, replace(preview.plan, summary=None, told={}), arguments, None)
    personal = personal_fields(*tool.settings.personal_fields)
    summary = personal.removed_from_text(preview.plan.summary or "").removesuffix(WITHHELD)
    plan = replace(preview.plan, summary=summary, told=personal.removed(preview.plan.told))
    return view(tool, plan, arguments, unwrapped(personal.removed(preview.answer), tool, plan))


def _plan_write(call: Call, tool: Tool, arguments: Arguments) -> tuple[Plan, Tool | None]:
    """The plan, and the tool that reads the record."""
    snapshot = call.visit.snapshot
    with call.visit.live.lines[tool.source] as source:
        plan = source.plan(tool.invoked, arguments, call.context(tool))
        request, summary, told = scrubbed([plan.request, plan.summary, plan.told], source.secrets())
    plan = replace(plan, request=request, summary=summary, told=told)
    reader = None
    if tool.config.read_with:
        reader = snapshot.tools.get(tool.config.read_with)
        if reader and not plan.target:
            # The source cannot tell which arguments name the record. The reader can.
            target = _declared(reader, arguments)
            fields, options = (
                {key: each[key] for key in each if key not in target} for each in (plan.fields, plan.options)
            )
            plan = replace(plan, target=target, fields=fields, options=options)
    elif tool.method in (Method.UPDATE, Method.DELETE):
        definition = snapshot.discoveries[tool.source].by_origin.get(plan.read_with or "")
        reader = snapshot.tools.get(definition.name) if definition else None
    # The role's patterns do not bind this read. Whatever makes a read unsafe for everyone does.
    safe = (
        reader
        and reader.method.is_read
        and not reader.definition.unreviewed
        and (reader.enabled or not reader.caution)
    )
    return plan, reader if safe else None


def _declared(reader: Tool, arguments: Arguments) -> Arguments:
    declared = reader.definition.schema.get("properties", {})
    return {key: value for key, value in arguments.items() if key in declared}


def _read_record(write: Call, tool: Tool, plan: Plan, reader: Tool) -> Reading:
    arguments = _declared(reader, plan.target | plan.options)
    call = Call(write.visit, reader.name, arguments, write.id)
    try:
        answer = call.read(reader, reader.checked(arguments))
    except ToolboothError as error:
        call.end(replace(call.failure(error), reason="preview"))
        raise
    call.end(call.entry(Outcome.OK, "preview"))
    if (record := unwrapped(value := _value(answer), tool, plan)) is None:
        raise ToolboothError(f"{reader.name} did not answer with a single record.", "upstream_error")
    # A weak tag never satisfies If-Match, so sending one would block the write for good.
    return Reading(value, record, answer.etag if answer.etag and not answer.etag.startswith("W/") else None)


def _value(answer: Answer) -> Any:
    """With floats for fractions, as arguments have them, so that equal numbers compare equal."""
    if answer.kind != "mcp":
        return jsontext.loads(jsontext.dumps(answer.value)) if answer.kind == "json" else None
    texts = [block["text"] for block in answer.value["content"] if block.get("type") == "text"]
    return answer.value.get("structuredContent") or (jsontext.loads(texts[0]) if len(texts) == 1 else None)


def _may_read(visit: Visit, tool: Tool, preview: Preview) -> bool:
    snapshot, caller, plan = visit.snapshot, visit.caller, preview.plan
    if preview.read_with is None:  # A tool's own preview may quote the record, with no reader to ask about.
        role, own = snapshot.role(caller.role).config, (tool.source, tool.resource)
        return bool(plan.summary or plan.told) and any(
            each.method.is_read and (each.source, each.resource) == own and not requirements(role, each)
            for each in visit.usable().tools
        )
    reader = snapshot.tools.get(preview.read_with)
    if reader is None or not decide(snapshot, caller, reader).allowed:
        return False
    verdict = judge(snapshot, caller, reader, _declared(reader, plan.target | plan.options))
    return not isinstance(verdict, Decision)
