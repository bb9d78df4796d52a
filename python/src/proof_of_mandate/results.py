"""Between a tool's result and what the guard reads.

Frameworks wrap what the model will read in messages, blocks and pairs. The guard knows one wrapping, that of MCP, so
those parts travel in its `content` and `structuredContent`, and the rest travels beside them with their places.
"""

import copy
import importlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from .errors import kinds
from .exact import members, plain, restored
from .types import Json

Path: TypeAlias = tuple[str | int, ...]

_REST = "proof-of-mandate/python"

# Each class that is made again when a finished call gives its result: its module, and the fields that the model reads.
_WRAPPERS: dict[str, tuple[str, tuple[str, ...]]] = {
    "proof_of_mandate.WithArtifact": (__name__, ("content",)),
    "langchain_core.ToolMessage": ("langchain_core.messages", ("content",)),
    "langchain_core.AIMessage": ("langchain_core.messages", ("content",)),
    "langchain_core.HumanMessage": ("langchain_core.messages", ("content",)),
    "langchain_core.SystemMessage": ("langchain_core.messages", ("content",)),
    "langgraph.Command": ("langgraph.types", ()),
    "pydantic_ai.ToolReturn": ("pydantic_ai.messages", ("return_value", "content")),
    "mcp_types.CallToolResult": ("mcp_types", ("content", "structured_content")),
}
_BLOCKS = {
    **dict.fromkeys(["agents.ToolOutputText", "agents.ToolOutputImage", "agents.ToolOutputFileContent"], "agents"),
    **{
        f"mcp_types.{name}": "mcp_types"
        for name in ["TextContent", "ImageContent", "AudioContent", "EmbeddedResource", "ResourceLink"]
    },
}
_MODULES = {name: module for name, (module, _) in _WRAPPERS.items()} | _BLOCKS
_TEXT_KEYS = {"type", "text", "annotations", "id", "index", "extras", "cache_control", "mime_type", "_meta"}


@dataclass(frozen=True)
class WithArtifact:
    """LangChain's pair of what the model reads and what only the program does."""

    content: object
    artifact: object


def _known(value: object) -> str | None:
    return next((name for name in kinds(value) if name in _MODULES), None)


def _walk(value: object, path: Path = ()) -> Iterator[tuple[Path, object]]:
    yield path, value
    for key, part in enumerate(value) if isinstance(value, list | tuple) else (members(value) or {}).items():
        yield from _walk(part, (*path, key))


def _is_block(value: object) -> bool:
    if isinstance(value, Mapping):
        # A record that has a type and a text among other fields is data.
        return value.get("type") in ("text", "text-plain") and "text" in value and value.keys() <= _TEXT_KEYS
    return _known(value) in _BLOCKS


def _is_tool_message(value: object) -> bool:
    if isinstance(value, Mapping):
        return "tool_call_id" in value and "content" in value
    return _known(value) == "langchain_core.ToolMessage"


def _readable(value: Any, path: Path = ()) -> Iterator[tuple[Path, bool]]:  # noqa: ANN401
    """Where the parts are that the model reads, and whether each is content rather than data."""
    name = _known(value)
    if name == "langgraph.Command":
        # A hand-off carries the whole conversation, in which only the last answer is this tool's.
        for place, message in [found for found in _walk(value.update) if _is_tool_message(found[1])][-1:]:
            yield from _readable((members(message) or {})["content"], (*path, "update", *place, "content"))
    elif name in _WRAPPERS:
        for field in _WRAPPERS[name][1]:
            yield from _readable(getattr(value, field), (*path, field))
    elif isinstance(value, list | tuple) and any(_is_block(part) or _known(part) for part in value):
        for index, part in enumerate(value):
            if isinstance(part, Mapping) and "type" in part:
                yield (*path, index), True
            else:
                yield from _readable(part, (*path, index))
    elif value is not None:
        yield path, isinstance(value, str) or _is_block(value)


def _swap(box: Any, path: Path, value: object) -> Any:  # noqa: ANN401
    """Puts `value` at `path` in the one element of `box`, and gives what was there."""
    *parents, last = (0, *path)
    for key in parents:
        box = box[key]
    former, box[last] = box[last], value
    return former


def _unwrapped(envelope: Any) -> list[Any]:  # noqa: ANN401
    rest = envelope[_REST]
    box = [copy.deepcopy(rest["shell"])]
    for (path, bare), part in zip(rest["content"], envelope["content"], strict=True):
        _swap(box, path, part["text"] if bare else part)
    for path, data in zip(rest["data"], envelope.get("structuredContent", []), strict=True):
        _swap(box, path, data)
    return box


class Sent:
    """A result on its way to the guard."""

    def __init__(self, result: object) -> None:
        self._result = result
        self.faithful = True
        """Whether all of it has a JSON form, so that it can be given again."""
        self._wrapped = False
        try:
            self.json = plain(result, self._described)
            self._wrap()
        except RecursionError:
            self.json = self._described(result)

    def rewritten(self, answer: Json) -> object:
        """The result with the guard's changes, in its wrapping."""
        if not (self._wrapped and isinstance(answer, dict) and _REST in answer):
            return answer
        return restored(_unwrapped(answer)[0], _unwrapped(self.json)[0], self._result)

    def _described(self, value: object) -> str:
        self.faithful = False
        return str(value)

    def _wrap(self) -> None:
        places = list(_readable(self._result))
        if isinstance(self._result, str | None) or places == [((), False)]:
            if isinstance(self.json, dict) and _REST in self.json:
                # Outside data must not come back as one of our envelopes, and so as a Command.
                self.json[f"{_REST} "] = self.json.pop(_REST)
            return
        box = [self.json]
        content = [(path, _swap(box, path, None)) for path, is_content in places if is_content]
        data = [(path, _swap(box, path, None)) for path, is_content in places if not is_content]
        known = [(path, name, value) for path, value in _walk(self._result) if (name := _known(value))]
        rest = {
            "shell": box[0],
            "content": [(path, isinstance(part, str)) for path, part in content],
            "data": [path for path, _ in data],
            "classes": [(path, name) for path, name, _ in reversed(known)],
        }
        envelope: dict[str, Json] = {
            "content": [{"type": "text", "text": part} if isinstance(part, str) else part for _, part in content],
            "isError": any(getattr(each, "is_error", 0) or getattr(each, "status", 0) == "error" for *_, each in known),
            _REST: plain(rest),
        }
        if data:
            envelope["structuredContent"] = [part for _, part in data]
        self.json, self._wrapped = envelope, True


def revived(result: Any) -> object:  # noqa: ANN401
    """The result that the guard kept of a finished call. Its wrapping is made again, and its data stays JSON."""
    if not (isinstance(result, dict) and _REST in result):
        return result
    box = _unwrapped(result)
    for path, name in result[_REST]["classes"]:
        kind = getattr(importlib.import_module(_MODULES[name]), name.partition(".")[2])
        _swap(box, path, kind(**_swap(box, path, None)))
    return box[0]
