"""LangChain tools, for `create_agent` or a LangGraph `ToolNode`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, cast, get_type_hints

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool, StructuredTool, Tool
from langchain_core.tools import tool as as_tool
from langchain_core.utils.function_calling import convert_to_openai_function
from langchain_core.utils.pydantic import get_fields
from langgraph.prebuilt import ToolRuntime
from langgraph.types import interrupt

from .adapter import Args, GuardedTool, Options, ToolCall, Unanswered, check_function, check_options
from .defaults import with_defaults
from .guard import Guard
from .hosts import unmarked
from .results import WithArtifact
from .session import Session
from .types import Refusal

if TYPE_CHECKING:
    from typing_extensions import Unpack

_CALL = "proof-of-mandate/call"


def guard_tools(
    session: Guard | Session, tools: Iterable[BaseTool | Callable[..., Any]], **options: Unpack[Options]
) -> list[BaseTool]:
    """Guarded copies of these tools. With a `Guard`, each call is in the session of its `with` block."""
    check_options(options)
    return [_Adapter(session, _checked(tool), options).copy() for tool in tools]


def _checked(tool: object) -> BaseTool:
    if not isinstance(tool, BaseTool):
        if not inspect.isroutine(tool):
            raise TypeError(f"{tool!r} is neither a function nor a BaseTool, so it does not run here to be guarded.")
        return _checked(as_tool(tool))
    if hasattr(tool, "__guarded__"):
        raise TypeError(f"{tool.name} is guarded already, and would be charged twice.")
    for entry in ("invoke", "ainvoke", "run", "arun"):
        if all(getattr(type(tool), entry) is not getattr(stock, entry) for stock in (BaseTool, StructuredTool, Tool)):
            raise TypeError(f"{tool.name} has its own {entry}(), which could act unguarded. Move that into _run().")
    check_function(tool.name, _function(tool))
    return tool


def _function(tool: BaseTool) -> Callable[..., Any]:
    return getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run


async def _ainvoke(tool: BaseTool, input: Any, config: RunnableConfig | None = None, **kwargs: object) -> object:  # noqa: ANN401
    """The stock tools would run all of a sync tool's call in a thread, where a wait cannot be cancelled."""
    # On Python 3.10, LangChain does not hand async code the configuration that `interrupt` needs.
    outer = var_child_runnable_config.set(ensure_config(config))
    try:
        return await BaseTool.ainvoke(tool, input, config, **kwargs)
    finally:
        var_child_runnable_config.reset(outer)


class _Adapter:
    """`_run` and `_arun` are where every LangChain tool receives its parsed arguments."""

    def __init__(self, session: Guard | Session, tool: BaseTool, options: Options) -> None:
        self._tool = tool
        schema = convert_to_openai_function(tool).get("parameters")
        self._guarded = GuardedTool(session, tool.name, tool.description, schema, options)
        function = _function(tool)
        parameters = inspect.signature(function).parameters.values()
        self._positions = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        # What the program fills in is no part of the operation.
        self._injected = set(getattr(tool, "_injected_args_keys", ()))
        self._injected |= {name for name, hint in get_type_hints(tool._run).items() if hint is RunnableConfig}
        if not isinstance(tool.args_schema, dict):
            self._injected |= set(get_fields(tool.get_input_schema())) - set(
                get_fields(cast(Any, tool.tool_call_schema))
            )
        self._defaults = {
            each.name: each.default for each in parameters if each.default is not each.empty and each.name in tool.args
        }

    def copy(self) -> BaseTool:
        tool, kind = self._tool, type(self._tool)

        # LangChain reads the signatures of these two, to see what else to pass.
        @functools.wraps(kind._run)
        def run(_: BaseTool, /, *args: object, **kwargs: object) -> object:
            call, invoke = self._entered(args, kwargs)
            try:
                return unmarked(self._guarded.run(call, lambda checked: self._marked(invoke(tool._run, checked))))
            except Unanswered as unanswered:
                return self._in_place(unanswered, call.id)

        @functools.wraps(kind._run if kind._arun is BaseTool._arun else kind._arun)
        async def arun(_: BaseTool, /, *args: object, **kwargs: object) -> object:
            call, invoke = self._entered(args, kwargs)

            async def execute(checked: Args) -> object:
                return self._marked(await invoke(tool._arun, checked))

            try:
                return unmarked(await self._guarded.arun(call, execute))
            except Unanswered as unanswered:
                return self._in_place(unanswered, call.id)

        body = {
            "__module__": __name__,
            "__guarded__": True,
            "_to_args_and_kwargs": lambda _, *given: self._parsed(*given),
            "_run": run,
            "_arun": arun,
            "ainvoke": _ainvoke,
        }
        guarded: BaseTool = tool.model_copy()
        object.__setattr__(guarded, "__class__", type(kind.__name__, (kind,), body))
        return guarded

    def _visible(self, values: Args) -> dict[str, object]:
        return {
            name: value
            for name, value in values.items()
            if name not in self._injected and not isinstance(value, ToolRuntime)
        }

    def _parsed(self, given: str | dict[str, Any], id: str | None) -> tuple[tuple[Any, ...], dict[str, Any]]:
        written = given if isinstance(given, str) else self._visible(given)
        args, kwargs = self._tool._to_args_and_kwargs(given, id)
        if isinstance(self._tool.args_schema, dict) and not args:
            kwargs = with_defaults(kwargs, self._tool.args_schema)
        call = ToolCall(id, written, {**self._defaults, **self._named(args), **self._visible(kwargs)})
        return args, {**kwargs, _CALL: call}

    def _named(self, args: tuple[object, ...]) -> dict[str, object]:
        """A tool that takes one string gets it by position."""
        return {(self._positions or ["input"])[0]: value for value in args}

    def _entered(self, args: tuple[object, ...], kwargs: dict[str, Any]) -> tuple[ToolCall, Callable[..., Any]]:
        call: ToolCall = kwargs.pop(_CALL)
        supplied = {name: value for name, value in kwargs.items() if call.args.get(name, _CALL) is not value}

        def invoke(method: Callable[..., object], checked: Args) -> object:
            named = dict(checked)
            return method(*[named.pop(name) for name in self._named(args)], **{**named, **supplied})

        return call, invoke

    def _marked(self, result: object) -> object:
        paired = self._tool.response_format == "content_and_artifact"
        return WithArtifact(*result) if paired and isinstance(result, tuple) and len(result) == 2 else result

    def _in_place(self, unanswered: Unanswered, id: str | None) -> object:
        name = self._tool.name
        if unanswered.pause and ensure_config().get("configurable", {}).get("__pregel_checkpointer"):
            # `interrupt` first hands back the values of earlier resumes. None of them is an approval, so pause again.
            while True:
                interrupt({"type": "proof-of-mandate/approval", "tool": name, **unanswered.details})
        if id is None:
            raise Refusal(unanswered.verdict) if unanswered.verdict else unanswered
        # Raised, a refusal would end the whole run of an agent.
        message = ToolMessage(str(unanswered), status="error", name=name, tool_call_id=id, artifact=unanswered.details)
        return (message, None) if self._tool.response_format == "content_and_artifact" else message
