"""The tools of a server that is written with the MCP SDK."""

from __future__ import annotations

import functools
import inspect
import json
import uuid
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.tools import Tool
from mcp_types import (
    CallToolResult,
    ElicitRequest,
    ElicitRequestFormParams,
    InputRequiredResult,
    InputResponseRequestParams,
    TextContent,
)
from pydantic import PrivateAttr

from .adapter import Args, GuardedTool, Options, ToolCall, Unanswered, called, check_function, check_options
from .guard import Guard
from .session import Session
from .types import Paused

if TYPE_CHECKING:
    from typing_extensions import Unpack

_QUESTION = "proof-of-mandate/approval"
_MOST_PENDING = 1000


def guard_tools(
    session: Guard | Session, tools: Iterable[Tool | Callable[..., Any]], **options: Unpack[Options]
) -> list[Tool]:
    """For `MCPServer(tools=…)`. With a `Guard`, each call is in the session of its `with` block."""
    check_options(options)
    return [_guard(session, tool, options) for tool in tools]


def _guard(session: Guard | Session, tool: Tool | Callable[..., Any], options: Options) -> Tool:
    if isinstance(tool, _Guarded):
        raise TypeError(f"{tool.name} is guarded already, and would be charged twice.")
    if inspect.isroutine(tool):
        tool = Tool.from_function(tool)
    if not isinstance(tool, Tool) or type(tool).run is not Tool.run:
        raise TypeError(f"{tool!r} is no function or plain Tool of an MCPServer, so it could act unguarded.")
    check_function(tool.name, tool.fn)
    guarded = _Guarded(**dict(tool))
    guarded._tool, guarded._pending = tool, {}
    guarded._guarded = GuardedTool(session, tool.name, tool.description, tool.parameters, options)
    return guarded


def _can_pause(context: Context[Any, Any]) -> bool:
    asks = context.client_capabilities.elicitation if context.client_capabilities else None
    has_forms = asks is not None and (asks.form is not None or asks.url is None)
    return has_forms and (context.protocol_version or "") >= "2026-07-28"


class _Guarded(Tool):
    """MCP gives a call no id that lasts, so ours travels in the request's state, which the SDK seals."""

    _tool: Tool = PrivateAttr()
    _guarded: GuardedTool = PrivateAttr()
    _pending: dict[str, str] = PrivateAttr()
    """The ids of the calls whose client was told to repeat them, by their session and arguments."""

    async def run(self, arguments: dict[str, Any], context: Context[Any, Any], convert_result: bool = False) -> Any:  # noqa: ANN401
        key = json.dumps([self._guarded.session.id, arguments], sort_keys=True, default=str)
        answers = dict(context.input_responses or {})
        declined = getattr(answers.pop(_QUESTION, None), "action", "accept") != "accept"
        if context.request_state:
            id, state = json.loads(context.request_state)
        else:
            id, state = self._pending.pop(key, None) or uuid.uuid4().hex, None
        if declined:
            return _error("The user did not go on with this call. Nothing was done.")
        inner = context.model_copy()
        inner._input_params = InputResponseRequestParams(input_responses=answers or None, request_state=state)
        try:
            result = await self._entry(id, arguments).run(arguments, inner, convert_result)
        except ToolError as error:
            if not isinstance(unanswered := error.__cause__, Unanswered):
                raise
            if not (unanswered.pause and _can_pause(context)):
                if unanswered.verdict and unanswered.verdict.decision == "ask":
                    self._remember(key, id)
                return _error(str(unanswered))
            form = ElicitRequestFormParams(
                message=f"{unanswered} Go on once a person has decided.",
                requested_schema={"type": "object", "properties": {}},
            )
            result = InputRequiredResult(input_requests={_QUESTION: ElicitRequest(params=form)}, request_state=state)
        if isinstance(result, InputRequiredResult):
            return result.model_copy(update={"request_state": json.dumps([id, result.request_state])})
        return result

    def _remember(self, key: str, id: str) -> None:
        # A call that is forgotten is a new one, and at worst asks again.
        if len(self._pending) >= _MOST_PENDING:
            del self._pending[next(iter(self._pending))]
        self._pending[key] = id

    def _entry(self, id: str, written: Args) -> Tool:
        """The tool for one entry into a call, with the guard between its validation and its function."""
        tool = self._tool

        @functools.wraps(tool.fn)
        async def guarded(**kwargs: object) -> object:
            supplied = {name: kwargs.pop(name) for name in (tool.context_kwarg, *tool.resolved_params) if name}

            async def execute(checked: Args) -> object:
                result = await called(tool.fn, tool.is_async, **checked, **supplied)
                if isinstance(result, InputRequiredResult):
                    raise Paused(result)
                return result

            try:
                return await self._guarded.arun(ToolCall(id, written, kwargs), execute)
            except Paused as pause:
                return pause.args[0]

        return tool.model_copy(update={"fn": guarded, "is_async": True})


def _error(text: str) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=text)], is_error=True)
