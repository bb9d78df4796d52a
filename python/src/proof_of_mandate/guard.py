import functools
import inspect
import os
import ssl
import sys
import uuid
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar, cast, overload
from weakref import WeakKeyDictionary

from . import hosts
from .binding import Binding, Tool
from .connection import Connection
from .exact import plain
from .session import OnPending, Session, entered
from .types import FailedBefore, Operation, Refusal, Verdict

P = ParamSpec("P")
R = TypeVar("R")

decorated: WeakKeyDictionary[Callable[..., object], Tool[object]] = WeakKeyDictionary()
"""The functions that `@guard.tool` returned."""


def _caller() -> str:
    """The module that called the function that calls this."""
    return str(sys._getframe(2).f_globals.get("__name__"))


class Guard:
    """One mandate on a `mandate serve`. `url` and `token` default to MANDATE_URL and MANDATE_TOKEN."""

    def __init__(
        self,
        mandate: str,
        *,
        url: str | None = None,
        token: str | None = None,
        timeout: float = 15,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.mandate = mandate
        url = url or os.environ.get("MANDATE_URL", "")
        token = token or os.environ.get("MANDATE_TOKEN", "")
        self._connection = Connection(mandate, url.strip(), token.strip(), timeout, tls)
        # A thread that did not inherit its `with` block lands here, and nothing is known of what it has read.
        self._outside = self.session(untrusted="A tool was called outside any session.")

    def __enter__(self) -> "Guard":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def session(
        self,
        id: str | None = None,
        *,
        prompt: str | None = None,
        untrusted: str | None = None,
        trusted: Sequence[str] | None = None,
        parent: str | None = None,
        requester: str | None = None,
    ) -> Session:
        """Values in `prompt` are trusted, so pass only what the user wrote; outside text goes in `untrusted`."""
        start = {"prompt": prompt, "untrusted": untrusted, "trusted": trusted, "parent": parent}
        id = id or os.environ.get("MANDATE_SESSION") or str(uuid.uuid4())
        given = {name: plain(value) for name, value in start.items() if value is not None}
        return Session(self._connection, id, requester, given)

    @overload
    def tool(self, function: Callable[P, R], /) -> Callable[P, R]: ...

    @overload
    def tool(
        self,
        /,
        *,
        name: str | None = None,
        wait: float = 0,
        on_pending: OnPending = None,
        unchecked: Collection[str] = (),
    ) -> Callable[[Callable[P, R]], Callable[P, R]]: ...

    def tool(
        self,
        function: Callable[P, R] | None = None,
        /,
        *,
        name: str | None = None,
        wait: float = 0,
        on_pending: OnPending = None,
        unchecked: Collection[str] = (),
    ) -> Callable[P, R] | Callable[[Callable[P, R]], Callable[P, R]]:
        """Guards a sync or async function. Put it directly on the function, below any framework's decorator.

        `unchecked` names parameters that the program fills and the model cannot, such as `self`.
        """

        def decorate(function: Callable[P, R]) -> Callable[P, R]:
            tool = Tool(function, name, unchecked)

            terms: dict[str, Any] = {"wait": wait, "on_pending": on_pending, "context": tool.context}

            @functools.wraps(function)
            def guarded(*args: P.args, **kwargs: P.kwargs) -> object:
                def dispatch(operation: Operation) -> object:
                    return hosts.marked(call.dispatch(operation.args))

                try:
                    call = Binding(tool, args, kwargs)
                    with hosts.step_id(tool.name, call.args) as id:
                        return hosts.unmarked(self.current().call(tool.name, call.args, dispatch, call_id=id, **terms))
                except (Refusal, FailedBefore) as error:
                    return hosts.tell(error, tool.name, _caller())

            @functools.wraps(function)
            async def guarded_async(*args: P.args, **kwargs: P.kwargs) -> object:
                async def dispatch(operation: Operation) -> object:
                    return hosts.marked(await call.dispatch(operation.args))

                try:
                    call = Binding(cast(Tool[Awaitable[object]], tool), args, kwargs)
                    with hosts.step_id(tool.name, call.args) as id:
                        result = await self.current().acall(tool.name, call.args, dispatch, call_id=id, **terms)
                    return hosts.unmarked(result)
                except (Refusal, FailedBefore) as error:
                    return hosts.tell(error, tool.name, _caller())

            wrapper = cast(Callable[P, R], guarded_async if inspect.iscoroutinefunction(function) else guarded)
            decorated[wrapper] = tool
            return wrapper

        return decorate(function) if function else decorate

    def ask(self, function: Callable[..., object], args: Mapping[str, object]) -> Verdict:
        """Puts a guarded function's coming call before a person if it needs one, for a framework that pauses first."""
        if function not in decorated:
            raise TypeError("Pass the function that @guard.tool returned.")
        tool = decorated[function]
        try:
            call = Binding(tool, (), {**args, **dict.fromkeys(tool.unchecked)})
        except TypeError as error:
            return Verdict("deny", "invalid_operation", f"These arguments do not fit {tool.name}: {error}")
        return self.current().check(tool.name, call.args, ask=True, context=tool.context)

    def current(self) -> Session:
        """The session of the innermost `with` block."""
        ours = (session for session in reversed(entered.get()) if session.connection is self._connection)
        return next(ours, self._outside)
