"""The part of an adapter that is the same in every framework."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any, TypedDict

import anyio.to_thread

from .binding import refuse_generator
from .exact import plain
from .exchange import call_id
from .guard import Guard, decorated
from .session import Session
from .types import FailedBefore, Operation, Refusal, Verdict, model_text

Args = Mapping[str, object]


class Options(TypedDict, total=False):
    pause: bool
    """Whether a call that needs a person pauses the run, in the framework's own way. Default: True."""
    wait: float
    """How many seconds the tool holds a call while a person decides. Default: 0."""
    on_pending: Callable[[Verdict], None]
    """Told when a call needs a person, perhaps more than once."""
    context: Callable[[str, Args], Args]
    """From a tool's name and arguments, what else the call depends on, such as `files` or `facts`."""
    unique_call_ids: bool
    """Set it to False for a model that uses one call id many times. Default: True."""


@dataclass(frozen=True)
class ToolCall:
    id: str | None
    """The framework's id."""
    written: object
    """The arguments as the model wrote them."""
    args: Args
    """The arguments as the tool would get them."""


class Unanswered(Exception):
    """The tool gave no answer. The model reads this text in its place, unless the run pauses."""

    def __init__(self, text: str, verdict: Verdict | None = None, pause: bool = False) -> None:
        super().__init__(text)
        self.verdict = verdict
        self.pause = pause

    @property
    def details(self) -> dict[str, Any]:
        """For the program, in a form that any checkpoint can store."""
        return {"verdict": asdict(self.verdict)} if self.verdict else {}


def check_options(options: Options) -> None:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"guard_tools has no option {min(unknown)}. It has {', '.join(Options.__annotations__)}.")


def _is_decorated(function: Callable[..., object]) -> bool:
    return inspect.isfunction(function) and function in decorated


def check_function(name: str, function: Callable[..., object]) -> None:
    refuse_generator(function)
    if _is_decorated(inspect.unwrap(function, stop=_is_decorated)):
        raise TypeError(f"{name} is under @guard.tool, and would be charged twice. Use that or guard_tools.")


async def called(function: Callable[..., Any], is_async: bool, /, *args: object, **kwargs: object) -> object:
    """Only the function itself goes to a thread, which cannot be cancelled. The wait for its approval can."""
    if is_async:
        return await function(*args, **kwargs)
    return await anyio.to_thread.run_sync(functools.partial(function, *args, **kwargs))


class GuardedTool:
    """Nothing that a framework says is taken as an approval."""

    def __init__(
        self, scope: Guard | Session, name: str, description: str | None, schema: object, options: Options
    ) -> None:
        self.name = name
        self._scope = scope
        self._definition = {"description": description or "", "inputSchema": plain(schema, str)}
        self._options = options

    @property
    def session(self) -> Session:
        return self._scope.current() if isinstance(self._scope, Guard) else self._scope

    def run(self, call: ToolCall, execute: Callable[[Args], object]) -> object:
        with self._answering(execute) as dispatch:
            return self.session.call(self.name, call.args, dispatch, **self._terms(call), **self._holding())

    async def arun(self, call: ToolCall, execute: Callable[[Args], Awaitable[object]]) -> object:
        with self._answering(execute) as dispatch:
            return await self.session.acall(self.name, call.args, dispatch, **self._terms(call), **self._holding())

    async def needs_person(self, call: ToolCall) -> bool:
        """For a framework that pauses before the tool is reached. If so, the request has been filed."""
        try:
            check = functools.partial(self.session.acheck, self.name, call.args, **self._terms(call))
        except Refusal:
            return False
        # A dry run first: a refusal is left for the call to record, or the breaker would count it twice.
        if (await check()).decision != "ask" or (verdict := await check(ask=True)).decision != "ask":
            return False
        if "on_pending" in self._options:
            self._options["on_pending"](verdict)
        return True

    def _terms(self, call: ToolCall) -> dict[str, Any]:
        more = self._options["context"](self.name, call.args) if "context" in self._options else {}
        terms: dict[str, Any] = {"context": {**more, "definition": self._definition}}
        if call.id and self._options.get("unique_call_ids", True):
            terms |= {"call_id": call_id(self.name, call.id, call.written), "written": call.written}
        return terms

    def _holding(self) -> dict[str, Any]:
        return {"wait": self._options.get("wait", 0), "on_pending": self._options.get("on_pending")}

    @contextmanager
    def _answering(self, execute: Callable[[Args], Any]) -> Iterator[Callable[[Operation], Any]]:
        dispatched = False

        def dispatch(operation: Operation) -> object:
            nonlocal dispatched
            dispatched = True
            return execute(operation.args)

        try:
            yield dispatch
        except Refusal as refusal:
            # A refusal from inside the tool is that of another call, and has ended this one.
            pause = refusal.verdict.decision == "ask" and not dispatched and self._options.get("pause", True)
            raise Unanswered(model_text(refusal), refusal.verdict, pause) from refusal
        except FailedBefore as failure:
            raise Unanswered(model_text(failure)) from failure
