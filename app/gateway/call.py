"""One call: checking it, sending it, and saying in the log what became of it."""

import hashlib
import logging
import random
import time
from dataclasses import dataclass
from types import TracebackType
from typing import Any

from .. import jsontext
from ..audit.entry import Entry, Kind, Outcome
from ..errors import ToolboothError, UncertainError
from ..identity.users import credential_of
from ..policy.decision import Decision, Reason, decide
from ..policy.rules import judge
from ..policy.sources import SourceConfig
from ..policy.tool import Tool
from ..sources.base import Answer, Context, Source
from ..sources.scrubbing import scrubbed
from ..tools.definition import Arguments
from ..tools.sensitive import mask_secrets
from .admission import Visit
from .redaction import OUR_TOKEN, cleaned_error, masked_texts, personal_fields, scrubbed_answer

logger = logging.getLogger(__name__)
_FAILURES = ("upstream_error", "upstream_timeout", "tool_error", "internal_error")


@dataclass(frozen=True, slots=True)
class Result:
    """An answer that is fit to leave. `encoded` is `answer.value` as JSON."""

    call_id: str
    answer: Answer
    encoded: bytes


class Call:
    """As a context, it logs the error that ends it, unless an entry has already said how it ended."""

    def __init__(self, visit: Visit, name: str, arguments: Arguments, call_id: str = "") -> None:
        self.visit = visit
        self.tool = visit.snapshot.tools.get(name)
        self.name = self.tool.name if self.tool else name
        self.arguments = arguments  # As the agent sent them.
        # Ids rise with time, so the log's index on them grows at one end only. They are no secret.
        self.id = call_id or f"{time.time_ns() >> 10:014x}{random.getrandbits(40):010x}"
        self.detail: dict[str, Any] = {"via": visit.claim.via}
        self.ended = False
        self._decision: Decision | None = None
        self._began = time.perf_counter()
        self._tokens = OUR_TOKEN.findall(jsontext.dumps([name, arguments]).decode())

    def __enter__(self) -> "Call":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if self.ended or not isinstance(error, Exception):
            return
        if not isinstance(error, ToolboothError):  # Its text may hold anything, so only its type is kept.
            error = ToolboothError(type(error).__name__, "internal_error")
        self.end(self.failure(error))

    def renew(self) -> None:
        self.visit = self.visit.renewed()
        self.tool = self.visit.snapshot.tools.get(self.name)

    def allowed_tool(self) -> Tool:
        self._decision = decide(self.visit.snapshot, self.visit.caller, self.tool)
        if self.tool is None or not self._decision.allowed:
            raise self._refusal(self._decision)
        return self.tool

    def checked(self) -> tuple[Tool, Arguments]:
        """Decide, validate and apply the argument rules. Gives the arguments as they will be sent."""
        tool = self.allowed_tool()
        self.refuse_our_keys()
        verdict = judge(self.visit.snapshot, self.visit.caller, tool, self.arguments)
        if isinstance(verdict, Decision):
            self._decision = verdict
            raise self._refusal(verdict)
        return tool, verdict

    def refuse_our_keys(self) -> None:
        if self._tokens:
            raise ToolboothError(
                "The arguments hold a Toolbooth key, which is never passed on.", "invalid_arguments"
            )

    def _refusal(self, decision: Decision) -> ToolboothError:
        if decision.hidden:  # The same words for every hidden tool, with no trace of its real name.
            return ToolboothError("There is no such tool in your catalog.", Reason.UNKNOWN_TOOL.value)
        return ToolboothError(decision.rule, str(decision.reason))

    def context(self, tool: Tool, if_match: str | None = None) -> Context:
        caller, credential = self.visit.caller, None
        if caller.user and tool.settings.needs_user_credential:
            credential = credential_of(self.visit.gateway.store, caller.user.name, tool.source)
            if credential is None:
                raise ToolboothError(f"The user has no credential for {tool.source}.", "missing_permission")
        return Context(
            caller.agent or "",
            caller.user_name,
            caller.account,
            caller.scopes,
            caller.superuser,
            self.id,
            self.visit.claim.traceparent,
            credential,
            if_match,
        )

    def read(self, tool: Tool, arguments: Arguments) -> Answer:
        """A read is logged after it is sent, unless the log is known to be failing."""
        if self.visit.gateway.log.failure:
            self.visit.gateway.log.write(self.entry(Outcome.STARTED))
            self.detail["closes"] = True
        with self.visit.live.lines[tool.source] as source:
            return self.send(source, tool, arguments, self.context(tool))

    def send(
        self, source: Source[SourceConfig], tool: Tool, arguments: Arguments, context: Context
    ) -> Answer:
        """The upstream's answer without credentials. Personal fields are still in it."""
        try:
            answer = source.invoke(tool.invoked, arguments, context)
        except ToolboothError as error:
            if error.code == "upstream_timeout":
                limit = "the source's timeout" if source.config.timeout else "TOOLBOOTH_UPSTREAM_TIMEOUT"
                error = with_remark(error, f"The limit is {source.timeout:g} s ({limit}).")
            quotable = _secrets(source, context) | self._masked_texts()
            raise cleaned_error(error, personal_fields(*tool.settings.personal_fields), quotable) from None
        except Exception as error:
            cause = scrubbed(repr(error), _secrets(source, context))
            raise UncertainError("The tool failed.", "tool_error", private=cause) from None
        if answer.status:
            self.detail["upstream_status"] = answer.status
        return scrubbed_answer(answer, _secrets(source, context))

    def result(self, tool: Tool, answer: Answer) -> Result:
        answer = personal_fields(*tool.settings.personal_fields).removed_from(answer)
        encoded = jsontext.dumps(answer.value)
        self.detail.update(result_size=len(encoded), result_sha256=hashlib.sha256(encoded).hexdigest())
        return Result(self.id, answer, encoded)

    def entry(self, outcome: Outcome, reason: str | None = None, **detail: Any) -> Entry:
        visit, caller = self.visit, self.visit.caller
        known = {
            "key": caller.key,
            "method": self.tool and self.tool.method,
            "rule": self._decision and self._decision.rule,
        }
        return Entry(
            kind=Kind.CALL,
            outcome=outcome,
            reason=reason,
            call_id=self.id,
            staff=visit.claim.staff,
            agent=caller.agent,
            user=caller.user_name,
            account=caller.account,
            role=caller.role or None,
            tool=scrubbed(self.name, self._tokens),
            arguments=self._masked_arguments(),
            duration_ms=round((time.perf_counter() - self._began) * 1000, 2),
            revision=visit.snapshot.revision,
            detail={key: value for key, value in known.items() if value} | self.detail | detail,
        )

    def failure(self, error: ToolboothError) -> Entry:
        if self._decision and self._decision.reason:
            return self.entry(Outcome.REFUSED, self._decision.reason)
        message = scrubbed(f"{error.message} {error.private}".strip(), self._masked_texts())
        status = {key: value for key, value in error.details.items() if key == "upstream_status"}
        outcome = Outcome.ERROR if error.code in _FAILURES else Outcome.REFUSED
        if outcome == Outcome.ERROR:  # The message may quote arguments, so only the log proper has it.
            about = {"call_id": self.id, "agent": self.visit.caller.agent, "tool": self.name}
            logger.warning("A call failed.", extra={**about, "code": error.code, **status})
        return self.entry(outcome, error.code, message=message, **status)

    def end(self, entry: Entry) -> None:
        self.ended = True
        self.visit.gateway.log.write(entry)

    def _masked_texts(self) -> set[str]:
        """An upstream that objects to an argument is apt to quote it."""
        return masked_texts(self.arguments, self._masked_arguments())

    def _masked_arguments(self) -> Any:
        if self.tool and not self.tool.built_in:
            patterns, arguments = self.tool.settings.personal_fields, self.tool.masked(self.arguments)
        else:  # The call may have been meant for any source.
            sources = self.visit.snapshot.policy.sources.values()
            patterns = [pattern for source in sources for pattern in source.personal_fields]
            arguments = mask_secrets(self.arguments)
        return scrubbed(personal_fields(*patterns).masked(arguments), self._tokens)


def with_remark(error: ToolboothError, remark: str) -> ToolboothError:
    return type(error)(f"{error.message} {remark}", error.code, private=error.private, **error.details)


def _secrets(source: Source[SourceConfig], context: Context) -> frozenset[str]:
    return source.secrets() | context.secrets()
