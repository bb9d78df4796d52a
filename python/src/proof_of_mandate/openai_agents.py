"""Tools of the OpenAI Agents SDK."""

from __future__ import annotations

import copy
import functools
import inspect
import json
import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any

from agents import (
    FunctionTool,
    ModelBehaviorError,
    RunContextWrapper,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    function_tool,
)
from agents.agent_tool_state import drop_agent_tool_run_result, get_agent_tool_state_scope, peek_agent_tool_run_result
from agents.function_schema import function_schema
from agents.tool import (
    _DEFAULT_FAILURE_HANDLED_ATTR,
    set_function_tool_failure_error_function,
    with_function_tool_failure_error_handler,
)
from agents.tool_context import ToolContext
from jsonschema import Draft202012Validator  # type: ignore[import-untyped]

from .adapter import Args, GuardedTool, Options, ToolCall, Unanswered, called, check_function, check_options
from .binding import Binding, Tool
from .defaults import with_defaults
from .exact import dumps, plain
from .guard import Guard
from .session import Session
from .types import Paused

if TYPE_CHECKING:
    from typing_extensions import Unpack

Parsed = tuple[Args, Callable[[Args], Awaitable[object]]]
"""The arguments that a tool would get, and a way to run it with the checked ones."""
Parser = Callable[[ToolContext[Any], str], Awaitable[Parsed]]

_NOT_AN_OBJECT = "The arguments are not a JSON object, so nothing was done."


def guard_tools(session: Guard | Session, tools: Iterable[object], **options: Unpack[Options]) -> list[Any]:
    """Guarded copies of these tools. With a `Guard`, each call is in the session of its `with` block."""
    check_options(options)
    return [_guard(session, function_tool(tool) if inspect.isroutine(tool) else tool, options) for tool in tools]


def _guard(session: Guard | Session, tool: object, options: Options) -> FunctionTool:
    if not isinstance(tool, FunctionTool):
        raise TypeError(f"A {type(tool).__name__} is not a function tool, so its calls cannot be guarded.")
    if _WELL_FORMED in (tool.tool_input_guardrails or []):
        raise TypeError(f"{tool.name} is guarded already, and would be charged twice.")
    guarded = GuardedTool(session, tool.qualified_name, tool.description, tool.params_json_schema, options)
    parse = _function_parser(tool) if hasattr(tool, "__wrapped__") else _schema_parser(tool)

    async def invoke(context: ToolContext[Any], text: str) -> object:
        try:
            args, execute = await _parsed(parse, context, text)
            result = await guarded.arun(ToolCall(context.tool_call_id, _object(text), args), execute)
        except Paused as pause:
            return pause.args[0]
        except Unanswered as unanswered:
            # This exempts the text from the tool's output schema.
            setattr(context, _DEFAULT_FAILURE_HANDLED_ATTR, True)
            result = str(unanswered)
        if _helper_waits(context) and context.tool_call:
            # The call is over, so the saved pause of its agent must not be offered again.
            drop_agent_tool_run_result(context.tool_call, scope_id=get_agent_tool_state_scope(context))
        return result

    async def needs_approval(run: RunContextWrapper[Any], written: dict[str, Any], id: str) -> bool:
        text = json.dumps(written)
        try:
            context = ToolContext(run.context, tool_name=tool.name, tool_call_id=id, tool_arguments=text)
            args, _ = await _parsed(parse, context, text)
        except Unanswered:
            return tool.needs_approval is not False
        if options.get("pause", True) and await guarded.needs_person(ToolCall(id, written, args)):
            return True
        if not callable(own := tool.needs_approval):
            return own
        # As in the SDK, the tool's own rule is not trusted to judge arguments that the schema has changed.
        answer = plain(args, str) != written or own(run, written, id)
        return bool(await answer if inspect.isawaitable(answer) else answer)

    copied = copy.copy(tool)
    copied.on_invoke_tool = with_function_tool_failure_error_handler(invoke, _log_failure)
    copied.tool_input_guardrails = [_WELL_FORMED, *(tool.tool_input_guardrails or [])]
    if options.get("pause", True) or callable(tool.needs_approval):
        copied.needs_approval = needs_approval
    # Copying binds the failure handler to the tool's own `failure_error_function`.
    return copy.copy(copied)


def _helper_waits(context: ToolContext[Any]) -> bool:
    """Whether this call is to an agent whose own run has paused."""
    scope = get_agent_tool_state_scope(context)
    nested = context.tool_call and peek_agent_tool_run_result(context.tool_call, scope_id=scope)
    return bool(getattr(nested, "interruptions", None))


def _log_failure(tool: FunctionTool, error: Exception, _: str) -> None:
    logging.getLogger("openai.agents").error("Tool %s failed with %s", tool.name, type(error).__name__)


def _object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text.strip() or "{}")
        plain(value)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _well_formed(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
    """The SDK pauses on malformed arguments without asking `needs_approval`. Only a guardrail can come before that."""
    if _object(data.context.tool_arguments) is None:
        return ToolGuardrailFunctionOutput.reject_content(_NOT_AN_OBJECT)
    return ToolGuardrailFunctionOutput.allow()


_WELL_FORMED: ToolInputGuardrail[Any] = ToolInputGuardrail(_well_formed, "proof_of_mandate")


async def _parsed(parse: Parser, context: ToolContext[Any], text: str) -> Parsed:
    try:
        return await parse(context, text)
    except ModelBehaviorError as error:
        raise Unanswered(f"The arguments do not fit the tool, so nothing was done. {error}") from error


def _function_parser(tool: FunctionTool) -> Parser:
    """The SDK parses inside the tool, so it is given a twin of the function that only reports what it received."""
    function: Callable[..., Any] = tool.__wrapped__
    if not inspect.isroutine(function):
        function = type(function).__call__.__get__(function)
    check_function(tool.name, function)
    takes_context = function_schema(function, strict_json_schema=False).takes_context
    described = Tool(function, tool.name, list(inspect.signature(function).parameters)[:takes_context])

    async def twin(*args: object, **kwargs: object) -> Binding[Any]:
        return Binding(described, args, kwargs)

    functools.update_wrapper(twin, function)
    twin.__signature__ = described.signature  # type: ignore[attr-defined]
    parser = function_tool(twin, name_override=tool.name, strict_mode=False, failure_error_function=None)

    async def parse(context: ToolContext[Any], text: str) -> Parsed:
        call: Binding[Any] = await parser.on_invoke_tool(context, text)
        return call.args, lambda checked: called(call.dispatch, inspect.iscoroutinefunction(function), checked)

    return parse


def _schema_parser(tool: FunctionTool) -> Parser:
    """An agent or a hand-made tool parses out of sight, so it gets text that leaves it nothing to fill in or coerce."""
    validator = Draft202012Validator(tool.params_json_schema)
    raising = set_function_tool_failure_error_function(copy.copy(tool), None)

    async def parse(context: ToolContext[Any], text: str) -> Parsed:
        args = with_defaults(_object(text) or {}, tool.params_json_schema)
        for error in validator.iter_errors(args):
            raise ModelBehaviorError(f"{error.json_path}: {error.message}")

        async def execute(checked: Args) -> object:
            result = await raising.on_invoke_tool(context, dumps(plain(checked)))
            if _helper_waits(context):
                raise Paused(result)
            return result

        return args, execute

    return parse
