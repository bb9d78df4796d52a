from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import TypeVar, cast

from . import exchange
from .connection import Connection, Request
from .exchange import Call, Exchange, Finished
from .types import Json, Operation, Refusal, Verdict

R = TypeVar("R")
OnPending = Callable[[Verdict], None] | None

entered: ContextVar[tuple["Session", ...]] = ContextVar("proof_of_mandate_sessions", default=())
"""The sessions whose `with` blocks enclose the running code, innermost last."""


class Session:
    """One task of an agent. Make one with `Guard.session`; inside `with session:`, decorated tools use it."""

    def __init__(self, connection: Connection, id: str, requester: str | None, start: dict[str, Json]) -> None:
        self.id = id
        self.connection = connection
        self._name: dict[str, Json] = {"id": id} if requester is None else {"id": id, "requester": requester}
        self._unsent = start

    def __enter__(self) -> "Session":
        entered.set((*entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        entered.set(entered.get()[:-1])

    def call(
        self,
        tool: str,
        args: Mapping[str, object],
        dispatch: Callable[[Operation], R],
        *,
        wait: float = 0,
        on_pending: OnPending = None,
        approval: str | None = None,
        call_id: str | None = None,
        written: object = None,
        note: str | None = None,
        context: Mapping[str, object] | None = None,
    ) -> R:
        """Runs `dispatch` only after a release, and raises `Refusal` otherwise. `wait` is in seconds."""
        call = exchange.new_call(
            tool, args, approval=approval, call_id=call_id, written=written, note=note, context=context
        )
        return self._run(call, dispatch, wait, on_pending)

    async def acall(
        self,
        tool: str,
        args: Mapping[str, object],
        dispatch: Callable[[Operation], Awaitable[R]],
        *,
        wait: float = 0,
        on_pending: OnPending = None,
        approval: str | None = None,
        call_id: str | None = None,
        written: object = None,
        note: str | None = None,
        context: Mapping[str, object] | None = None,
    ) -> R:
        call = exchange.new_call(
            tool, args, approval=approval, call_id=call_id, written=written, note=note, context=context
        )
        return await self._arun(call, dispatch, wait, on_pending)

    def resume(self, approval: str, dispatch: Callable[[Operation], R], *, wait: float = 0) -> R:
        """Calls the stored operation of an approval request, with every check repeated."""
        return self._run(exchange.stored_call(approval), dispatch, wait, None)

    async def aresume(self, approval: str, dispatch: Callable[[Operation], Awaitable[R]], *, wait: float = 0) -> R:
        return await self._arun(exchange.stored_call(approval), dispatch, wait, None)

    def check(
        self,
        tool: str,
        args: Mapping[str, object],
        *,
        ask: bool = False,
        call_id: str | None = None,
        written: object = None,
        context: Mapping[str, object] | None = None,
    ) -> Verdict:
        """A dry run, which releases nothing. With `ask`, a call that needs a person is put before one."""
        return self._talk(self._checked(tool, args, ask=ask, call_id=call_id, written=written, context=context))

    async def acheck(
        self,
        tool: str,
        args: Mapping[str, object],
        *,
        ask: bool = False,
        call_id: str | None = None,
        written: object = None,
        context: Mapping[str, object] | None = None,
    ) -> Verdict:
        return await self._atalk(self._checked(tool, args, ask=ask, call_id=call_id, written=written, context=context))

    def _checked(self, tool: str, args: Mapping[str, object], **fields: object) -> Exchange[Verdict]:
        try:
            return (yield from self._opened(exchange.check(exchange.new_call(tool, args, **fields), self._name)))
        except Refusal as refusal:
            return refusal.verdict

    def _opened(self, then: Exchange[R]) -> Exchange[R]:
        if self._unsent:
            yield Request("/sessions", {**self._name, **self._unsent})
            self._unsent = {}
        return (yield from then)

    def _run(self, call: Call, dispatch: Callable[[Operation], R], wait: float, on_pending: OnPending) -> R:
        operation = self._talk(self._opened(exchange.begin(call, self._name, wait, on_pending)))
        if isinstance(operation, Finished):
            return cast(R, operation.result)
        try:
            result = dispatch(operation)
        except Exception as error:
            self._talk(exchange.settle_error(call, operation, self._name, error))
            raise
        except BaseException as interruption:
            with suppress(Refusal):
                self._talk(exchange.settle_error(call, operation, self._name, interruption))
            raise
        return cast(R, self._talk(exchange.settle(call, operation, self._name, result)))

    async def _arun(
        self, call: Call, dispatch: Callable[[Operation], Awaitable[R]], wait: float, on_pending: OnPending
    ) -> R:
        operation = await self._atalk(self._opened(exchange.begin(call, self._name, wait, on_pending)))
        if isinstance(operation, Finished):
            return cast(R, operation.result)
        try:
            result = await dispatch(operation)
        except Exception as error:
            await self._atalk(exchange.settle_error(call, operation, self._name, error))
            raise
        except BaseException as interruption:
            with suppress(Refusal):
                await self._atalk(exchange.settle_error(call, operation, self._name, interruption))
            raise
        return cast(R, await self._atalk(exchange.settle(call, operation, self._name, result)))

    def _talk(self, steps: Exchange[R]) -> R:
        try:
            request = next(steps)
            while True:
                try:
                    answer = self.connection.send(request)
                except Refusal as refusal:
                    request = steps.throw(refusal)
                else:
                    request = steps.send(answer)
        except StopIteration as end:
            return cast(R, end.value)

    async def _atalk(self, steps: Exchange[R]) -> R:
        try:
            request = next(steps)
            while True:
                try:
                    answer = await self.connection.asend(request)
                except Refusal as refusal:
                    request = steps.throw(refusal)
                else:
                    request = steps.send(answer)
        except StopIteration as end:
            return cast(R, end.value)
