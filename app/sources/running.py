"""Running an administrator's Python code for one call."""

import contextvars
import inspect
import os
from collections.abc import Awaitable, Callable
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from pydantic_core import to_json

from .. import jsontext
from ..errors import ToolboothError, UncertainError
from ..settings import Settings
from ..toolkit import CONTEXT, InvalidParams, ProtocolError, SuperuserRequired
from .base import Context
from .codebase import Codebase
from .portal import portal

_FAILED = "The tool failed. The log says why."
_idle: list[SimpleQueue[Any]] = []  # The inboxes of threads that wait for a job.
os.register_at_fork(after_in_child=_idle.clear)


class Runner:
    """A source's calls. Only a coroutine can be stopped, so a plain function that overruns is left behind."""

    def __init__(self, timeout: float, settings: Settings) -> None:
        self._timeout, self._settings = timeout, settings
        self._running: set[object] = set()

    def run(self, work: Callable[[], Any], code: Codebase, context: Context) -> Any:
        """What `work` returns, as a plain JSON value."""
        if len(self._running) >= self._settings.max_calls_in_flight:
            limit = self._settings.limit("max_calls_in_flight")
            raise ToolboothError(f"The source is at its limit of {limit} unfinished calls.", "unavailable")
        outcomes: SimpleQueue[Any] = SimpleQueue()

        def job() -> Any:
            CONTEXT.set(context)
            try:
                result = work()
                if inspect.isawaitable(result):
                    result = _wait(result, self._timeout)
                return _plain(result, code, self._settings)
            except BaseException as error:
                return _mapped(error, code)
            finally:
                self._running.remove(outcomes)

        self._running.add(outcomes)
        _hand_over(job, outcomes)
        try:
            outcome = outcomes.get(timeout=self._timeout)
        except Empty:
            outcome = _overdue(self._timeout)
        if isinstance(outcome, ToolboothError):
            raise outcome
        return outcome


def _hand_over(job: Callable[[], Any], outcomes: SimpleQueue[Any]) -> None:
    """To a daemon thread. An executor's threads would let a hung tool keep the process from ending."""
    try:
        inbox = _idle.pop()
    except IndexError:
        Thread(target=_serve, args=[inbox := SimpleQueue()], name="toolbooth-tool", daemon=True).start()
    inbox.put((job, outcomes))


def _serve(inbox: SimpleQueue[Any]) -> None:
    while True:
        job, outcomes = inbox.get()
        outcome = contextvars.Context().run(job)  # Nothing of one caller's is left for the next.
        _idle.append(inbox)
        outcomes.put(outcome)


def not_loaded(why: str) -> ToolboothError:
    return ToolboothError("The tool's code could not be loaded. The log says why.", "tool_error", private=why)


class _Unfinished(UncertainError):
    """The code ran, and its result cannot be had."""


def _overdue(timeout: float) -> _Unfinished:
    return _Unfinished(f"The tool did not finish within {timeout:g} s.", "upstream_timeout")


def _mapped(error: BaseException, code: Codebase) -> ToolboothError:
    match error:
        case _Unfinished():
            return error
        case InvalidParams():
            return ToolboothError(str(error), "invalid_arguments", rpc_code=error.code)
        case ProtocolError():
            return ToolboothError(str(error), "tool_error", rpc_code=error.code)
        case SuperuserRequired():
            return ToolboothError("Only a superuser may do this.", "superuser_only")
    return ToolboothError(_FAILED, "tool_error", private=code.explain(error))


def _wait(awaitable: Awaitable[Any], timeout: float) -> Any:
    async def settle() -> tuple[Any, BaseException | None]:
        try:
            return await awaitable, None
        except BaseException as error:  # Let through, a SystemExit would stop the loop for every tool.
            return None, error

    # One loop for all calls, so that a client made at import works in each. It is not the MCP
    # connections' loop, which a tool that blocks would stall.
    future = portal("tools").start_task_soon(settle)
    try:
        result, error = future.result(timeout)
    except TimeoutError:
        future.cancel()
        raise _overdue(timeout) from None
    if error:
        raise error
    return result


def _plain(result: Any, code: Codebase, settings: Settings) -> Any:
    if inspect.isgenerator(result):
        result = list(result)  # Its body runs only now, and its exceptions are the tool's own.
    try:
        encoded = to_json(result, inf_nan_mode="null", bytes_mode="base64")
    except ValueError as error:
        message = "The tool's result cannot be written as JSON."
        raise _Unfinished(message, "tool_error", private=code.explain(error)) from None
    if len(encoded) > settings.max_answer_size:
        limit = settings.limit("max_answer_size")
        raise _Unfinished(f"The tool's result is larger than {limit}.", "tool_error")
    return jsontext.loads(encoded)
