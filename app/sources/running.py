"""Running an administrator's Python code for one call."""

import inspect
from collections.abc import Awaitable, Callable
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


def run(work: Callable[[], Any], code: Codebase, context: Context, timeout: float, settings: Settings) -> Any:
    """What `work` returns, as a plain JSON value. Only a coroutine can be stopped at the timeout."""
    token = CONTEXT.set(context)
    try:
        result = work()
        if inspect.isawaitable(result):
            result = _wait(result, timeout)
        return _plain(result, code, settings)
    except (_Unfinished, KeyboardInterrupt):
        raise
    except BaseException as error:
        raise _mapped(error, code) from None
    finally:
        CONTEXT.reset(token)


def not_loaded(why: str) -> ToolboothError:
    return ToolboothError("The tool's code could not be loaded. The log says why.", "tool_error", private=why)


class _Unfinished(UncertainError):
    """The code ran, and its result cannot be had."""


def _mapped(error: BaseException, code: Codebase) -> ToolboothError:
    match error:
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
        raise _Unfinished(f"The tool did not finish within {timeout:g} s.", "upstream_timeout") from None
    if error:
        raise error
    return result


def _plain(result: Any, code: Codebase, settings: Settings) -> Any:
    if inspect.isgenerator(result):
        result = list(result)  # Its body runs only now, and its exceptions are the tool's own.
    try:
        encoded = to_json(result, inf_nan_mode="null", bytes_mode="base64")
    except ValueError as error:
        raise _Unfinished(
            "The tool's result cannot be written as JSON.", "tool_error", private=code.explain(error)
        ) from None
    if len(encoded) > settings.max_answer_size:
        raise _Unfinished(
            f"The tool's result is larger than {settings.limit('max_answer_size')}.", "tool_error"
        )
    return jsontext.loads(encoded)
