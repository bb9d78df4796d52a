"""Tools and toolsets of Pydantic AI."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic_ai import RunContext, Tool
from pydantic_ai.exceptions import ApprovalRequired, ToolFailed
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.toolsets import (
    AbstractToolset,
    CombinedToolset,
    ExternalToolset,
    FunctionToolset,
    ToolsetTool,
    WrapperToolset,
)

from .adapter import Args, GuardedTool, Options, ToolCall, Unanswered, check_function, check_options
from .defaults import with_defaults
from .exact import members, plain, with_members
from .guard import Guard
from .session import Session
from .types import Json

if TYPE_CHECKING:
    from typing_extensions import Unpack


def guard_tools(
    session: Guard | Session,
    tools: Iterable[AbstractToolset[Any] | Tool[Any] | Callable[..., Any]],
    **options: Unpack[Options],
) -> list[AbstractToolset[Any]]:
    """For an agent's `toolsets`. With a `Guard`, each call is in the session of its `with` block."""
    check_options(options)
    toolset = CombinedToolset([_toolset(tool) for tool in tools])
    toolset.apply(_check)
    return [_Guarded(toolset, session, options)]


def _toolset(tool: AbstractToolset[Any] | Tool[Any] | Callable[..., Any]) -> AbstractToolset[Any]:
    if isinstance(tool, _Guarded):
        raise TypeError("These tools are guarded already, and would be charged twice.")
    if isinstance(tool, AbstractToolset):
        return tool
    if not (isinstance(tool, Tool) or callable(tool)):
        raise TypeError(f"{tool!r} is no function, Tool or toolset, so it does not run here to be guarded.")
    return FunctionToolset([tool])


def _check(toolset: AbstractToolset[Any]) -> None:
    if isinstance(toolset, ExternalToolset):
        raise TypeError("The tools of an ExternalToolset do not run here. Guard them where they run.")
    if isinstance(toolset, FunctionToolset):
        for name, tool in toolset.tools.items():
            check_function(name, tool.function)


def _only(value: Json, written: object) -> Json:
    """The parts of `value` that stand where the model wrote something."""
    if isinstance(value, dict) and isinstance(written, dict):
        return {key: _only(part, written[key]) for key, part in value.items() if key in written}
    if isinstance(value, list) and isinstance(written, list) and len(value) == len(written):
        return list(map(_only, value, written))
    return value


def _call(args: Args, ctx: RunContext[Any], schema: dict[str, Any]) -> ToolCall:
    parts = (part for message in reversed(ctx.messages) for part in message.parts if isinstance(part, ToolCallPart))
    raw = next((part.args_as_dict() for part in parts if part.tool_call_id == ctx.tool_call_id), dict(args))
    # The model's own text would hide an approval's `override_args`, so this is all but the defaults of a factory.
    fixed = {
        name: None for name, field in schema.get("properties", {}).items() if field is not True and "default" in field
    }
    written = [raw, _only(plain(args, str), fixed | raw)]
    # A validator that changed nothing, as for the tools of an MCP server, has not applied the defaults.
    return ToolCall(ctx.tool_call_id, written, with_defaults(raw, schema) if args == raw else args)


def _flattened(args: Args, schema: dict[str, Any]) -> tuple[Args, Callable[[Args], dict[str, Any]]]:
    """The model sees the fields of a function's only parameter as the arguments, and so does the mandate."""
    if len(args) == 1 and schema.get("properties"):
        [(name, value)] = args.items()
        if name not in schema["properties"] and (fields := members(value)) is not None:
            return fields, lambda checked: {name: with_members(value, dict(checked))}
    return args, dict


@dataclass
class _Guarded(WrapperToolset[Any]):
    session: Guard | Session
    options: Options

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await super().get_tools(ctx)
        # A toolset may learn its tools only when the run begins.
        if external := [name for name, tool in tools.items() if tool.tool_def.kind == "external"]:
            raise TypeError(f"{external[0]} is an external tool, which does not run here. Guard it where it runs.")
        return tools

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> object:
        schema = tool.tool_def.parameters_json_schema
        guarded = GuardedTool(self.session, name, tool.tool_def.description, schema, self.options)
        args, packed = _flattened(tool_args, schema)
        call = _call(args, ctx, schema)
        try:
            return await guarded.arun(call, lambda checked: self.wrapped.call_tool(name, packed(checked), ctx, tool))
        except Unanswered as unanswered:
            if unanswered.pause:
                raise ApprovalRequired(unanswered.details) from None
            # ModelRetry would end the run at the second refusal.
            raise ToolFailed(str(unanswered)) from None
