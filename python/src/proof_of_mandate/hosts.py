"""How a function under `@guard.tool` behaves when a framework calls it. No framework is imported here."""

import functools
import itertools
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

from .exchange import call_id
from .results import WithArtifact
from .types import FailedBefore, NotDispatched, Refusal, model_text

# The exception of each framework whose message the model gets to read.
_SHOWN = [
    ("langgraph.prebuilt.tool_node", "ToolInvocationError"),
    ("pydantic_ai.exceptions", "ToolFailed"),
    ("mcp.server.mcpserver.exceptions", "ToolError"),
]

_entered: WeakKeyDictionary[object, set[str]] = WeakKeyDictionary()
"""The ids that are taken in each run of a LangGraph node."""
_lock = threading.Lock()
_enclosing: ContextVar[str] = ContextVar("proof_of_mandate_enclosing_call", default="")


def _langchain_config() -> Mapping[str, Any]:
    module = sys.modules.get("langchain_core.runnables.config")
    return (module and module.var_child_runnable_config.get()) or {}


@contextmanager
def step_id(tool: str, args: Mapping[str, object]) -> Iterator[str | None]:
    """LangGraph runs a node again from its start when it resumes, so a call is named by its node and its turn there."""
    config = _langchain_config().get("configurable", {})
    # The reader is the one thing in the configuration that is made anew for each run of a node.
    if (run := config.get("__pregel_read")) is None:
        yield None
        return
    # A call that is not run again does not make its inner calls again, so those take their turns apart.
    tool_call = _langchain_config().get("metadata", {}).get("lc_tool_call_id")
    first = call_id(tool, f"{config['checkpoint_ns']} {tool_call} {_enclosing.get()}", args)
    with _lock:
        taken = _entered.setdefault(run, set())
        id = next(id for turn in itertools.count() if (id := f"{first}/{turn}") not in taken)
        taken.add(id)
    outer = _enclosing.set(id)
    try:
        yield id
    except (Refusal, NotDispatched) as error:
        # A call that did not run leaves its turn to its retry.
        if not (isinstance(error, Refusal) and error.verdict.code in ("duplicate_call", "outcome_unrecorded")):
            taken.discard(id)
        raise
    finally:
        _enclosing.reset(outer)


def marked(result: object) -> object:
    """In LangChain, a pair is content and an artifact."""
    return WithArtifact(*result) if type(result) is tuple and len(result) == 2 and _langchain_config() else result


def unmarked(result: object) -> object:
    return (result.content, result.artifact) if isinstance(result, WithArtifact) else result


@functools.cache
def _shown(ours: type, theirs: tuple[type, ...]) -> type[Exception]:
    body = {"message": property(model_text), "__eq__": object.__eq__, "__hash__": object.__hash__}
    return type(ours.__name__, (ours, *theirs), {**body, "__module__": ours.__module__})


def _is_openai_tool(tool: str, caller: str) -> bool:
    """Whether the OpenAI Agents SDK itself made the call, directly or in a thread."""
    if "agents.tool" not in sys.modules:
        return False
    span = sys.modules["agents"].get_current_span()
    running = span and span.span_data.type == "function" and span.span_data.name
    return bool(running) and (caller.startswith("agents.") or (caller, running) == ("concurrent.futures.thread", tool))


def tell(error: Refusal | FailedBefore, tool: str, caller: str) -> str:
    """Raises the error so that a model reads it. OpenAI's SDK shows no exception's text, so there it is returned."""
    if _is_openai_tool(tool, caller):
        return model_text(error)
    theirs = tuple(kind for module, name in _SHOWN if (kind := getattr(sys.modules.get(module), name, None)))
    ours: type = Refusal if isinstance(error, Refusal) else FailedBefore
    raise _shown(ours, theirs)(*error.args) from error.__cause__
