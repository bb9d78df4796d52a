"""What an exception from a tool says of its call. Frameworks also use exceptions to pause, retry and hand over."""

import dataclasses
import re
from typing import Literal

from .types import NotDispatched, Paused, Refusal

_PAUSES = {"langgraph.GraphBubbleUp", "pydantic_ai.ApprovalRequired", "mcp.UrlElicitationRequiredError"}
_HAND_OVERS = {"langgraph.ParentCommand", "pydantic_ai.CallDeferred"}
_FOR_THE_MODEL = {
    "pydantic_ai.ModelRetry",
    "pydantic_ai.ToolFailed",
    "langchain_core.ToolException",
    "mcp.ToolError",
    "proof_of_mandate.NotDispatched",
    "builtins.TimeoutError",
    "builtins.ConnectionError",
}
_BROKEN_OFF = re.compile(
    r"Timeout|TimedOut|DeadlineExceeded|Cancelled|BrokenPipe|Connection(Error|Reset|Closed|Lost)"
    r"|Disconnected|\.(Read|Write|RemoteProtocol)Error"
)


def kinds(value: object) -> dict[str, type]:
    """A value's classes as `package.Class`, nearest first, so that no framework is imported to recognise one."""
    return {f"{kind.__module__.partition('.')[0]}.{kind.__name__}": kind for kind in type(value).__mro__}


def status_after(error: BaseException) -> Literal["done", "failed", "unknown", "not_dispatched", "paused"]:
    if isinstance(error, NotDispatched):
        return "not_dispatched"
    if kinds(error).keys() & _HAND_OVERS:
        return "done"
    if isinstance(error, Paused) or kinds(error).keys() & _PAUSES:
        return "paused"
    causes = [error]
    for cause in causes:
        # A wait that was broken off says nothing of what the tool did.
        if not isinstance(cause, Exception) or any(map(_BROKEN_OFF.search, kinds(cause))):
            return "unknown"
        if (earlier := cause.__cause__ or cause.__context__) and all(earlier is not seen for seen in causes):
            causes.append(earlier)
    return "failed"


def reworded(error: Exception, message: str) -> Exception:
    """An error with the guard's wording and none of the original's, of a type that frameworks and retries act on."""
    if isinstance(error, Refusal):
        return Refusal(dataclasses.replace(error.verdict, reason=message))
    kind: type[Exception] = next((kind for name, kind in kinds(error).items() if name in _FOR_THE_MODEL), RuntimeError)
    return kind(message)
