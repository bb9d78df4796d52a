"""The conversation with the server, written once for sync and async callers.

Each exchange is a generator that yields requests and is sent their answers.
"""

import copy
import hashlib
import itertools
import math
import time
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar, cast
from urllib.parse import quote

from . import errors, results
from .connection import Request
from .exact import dumps, plain, restored
from .types import Decision, FailedBefore, Json, NotDispatched, Operation, Refusal, Verdict, denied

T = TypeVar("T")
Exchange: TypeAlias = Generator[Request, dict[str, Json], T]

_LONGEST_HOLD = 20.0
_SPOKE_OF = "_proof_of_mandate_turn"


@dataclass(frozen=True)
class Call:
    path: str
    body: dict[str, Json]
    args: Mapping[str, object]
    """The caller's own values, copied before they were sent, so that later changes to them reach no tool."""
    turn: int = field(default_factory=itertools.count(1).__next__)
    """A call that is made inside another has a later turn."""


@dataclass(frozen=True)
class Finished:
    """The call was entered again after it had run."""

    result: object


def new_call(tool: str, args: Mapping[str, object], **fields: object) -> Call:
    try:
        copied = copy.deepcopy(dict(args))
        body = {name: plain(value) for name, value in fields.items() if value is not None}
        return Call("/calls", {"tool": tool, "args": plain(copied), **body}, copied)
    except (TypeError, ValueError, RecursionError) as error:
        raise _uncheckable(tool, error) from error


def call_id(tool: str, id: str, written: object) -> str:
    """With the arguments in it, an id that a model uses for another call is not taken for a repeat."""
    try:
        return hashlib.sha256(dumps(plain([tool, id, written]), sort=True).encode()).hexdigest()
    except (ValueError, RecursionError) as error:
        raise _uncheckable(tool, error) from error


def _uncheckable(tool: str, error: Exception) -> Refusal:
    return denied("invalid_operation", f"The arguments of {tool} cannot be checked. {error}")


def stored_call(approval: str) -> Call:
    return Call(f"/approvals/{quote(approval, safe='')}/resume", {}, {})


def _verdict(answer: dict[str, Json]) -> Verdict:
    match answer.get("verdict"):
        case {"decision": "allow" | "ask" | "deny" as decision, "code": str(code), "reason": str(reason), **more}:
            approval, receipt = more.get("approval"), more.get("receipt")
            return Verdict(
                cast(Decision, decision),
                code,
                reason,
                approval if isinstance(approval, str) else None,
                receipt if isinstance(receipt, int) else None,
            )
    raise denied("server_unreachable", "The server's answer holds no verdict. Check that the URL is `mandate serve`.")


def _released(answer: dict[str, Json], verdict: Verdict, call: Call) -> Operation:
    match answer.get("operation"):
        case {"tool": str(tool), "args": dict(args)} if verdict.receipt is not None:
            typed = restored(args, call.body.get("args", {}), call.args)
            return Operation(tool, cast(Mapping[str, object], typed), verdict)
    raise denied("server_unreachable", "The server's answer holds no operation or no receipt.")


def check(call: Call, session: Json) -> Exchange[Verdict]:
    return _verdict((yield Request("/check", {**call.body, "session": session})))


def begin(
    call: Call, session: Json, wait: float, on_pending: Callable[[Verdict], None] | None
) -> Exchange[Operation | Finished]:
    """The server never holds the call itself, so one that is abandoned while it waits is never released."""
    deadline = time.monotonic() + wait
    body: dict[str, Json] = {**call.body, "session": session}
    told: str | None = None

    def undo(answer: dict[str, Json]) -> Request | None:
        verdict = _verdict(answer)
        unsent: dict[str, Json] = {"session": session, "status": "not_dispatched"}
        return Request(f"/calls/{verdict.receipt}/settle", unsent) if verdict.decision == "allow" else None

    while True:
        answer = yield Request(call.path, body, undo=undo)
        verdict = _verdict(answer)
        if verdict.decision == "allow":
            return _released(answer, verdict, call)
        match answer.get("earlier"):
            case {"status": "done", **earlier}:
                return Finished(results.revived(earlier.get("result")))
            case {"status": "failed", **earlier}:
                raise FailedBefore(earlier.get("result") or verdict.reason)
        if verdict.decision == "deny" or verdict.approval is None:
            raise Refusal(verdict)
        if on_pending and verdict.approval != told:
            on_pending(verdict)
        told = verdict.approval
        if not (yield from _decided(told, deadline)):
            raise Refusal(verdict)
        # Naming the approval keeps a second waiter from asking all over again once the first has used it.
        if "tool" in body:
            body["approval"] = told
        else:
            call = stored_call(told)


def _decided(approval: str, deadline: float) -> Exchange[bool]:
    while (hold := min(deadline - time.monotonic(), _LONGEST_HOLD)) > 0:
        path = f"/approvals/{quote(approval, safe='')}/status?wait_ms={math.ceil(hold * 1000)}"
        if (yield Request(path, held=hold)).get("try_again"):
            return True
    return False


def _record(call: Call, operation: Operation, outcome: dict[str, Json], keep: bool = True) -> Exchange[dict[str, Json]]:
    if keep and "call_id" in call.body:
        outcome["call_id"] = call.body["call_id"]
    try:
        return (yield Request(f"/calls/{operation.verdict.receipt}/settle", outcome))
    except Refusal as refusal:
        # Releasing a result that the guard has not seen would leave the session looking clean.
        raise denied(
            "outcome_unrecorded",
            f"{operation.tool} was dispatched, so do not repeat it. Its outcome could not be recorded, and its result "
            f"is withheld. {refusal.verdict.reason}",
        ) from refusal


def settle(call: Call, operation: Operation, session: Json, result: object) -> Exchange[object]:
    """Gives back the result as the agent may read it."""
    sent = results.Sent(result)
    outcome: dict[str, Json] = {"session": session, "status": "done", "result": sent.json}
    answer = yield from _record(call, operation, outcome, keep=sent.faithful)
    return sent.rewritten(answer["result"]) if "result" in answer else result


def settle_error(call: Call, operation: Operation, session: Json, error: BaseException) -> Exchange[None]:
    """Returns when the tool's own error may be raised again."""
    status = errors.status_after(error)
    # That a call inside this one never left proves nothing of this one.
    if is_inner := getattr(error, _SPOKE_OF, 0) > call.turn:
        status = "failed"
    if status == "done":
        # The exception is how the framework delivers a result, if it has one yet.
        if error.args:
            error.args = ((yield from settle(call, operation, session, error.args[0])),)
        else:
            yield from _record(call, operation, {"session": session, "status": "done"}, keep=False)
        return
    message = str(error) or ("The call was broken off, and may have run." if status == "unknown" else "")
    answer = yield from _record(call, operation, {"session": session, "status": status, "result": message})
    readable = answer.get("result", message)
    if is_inner:
        raise RuntimeError(str(readable)) from None
    is_reworded = status != "paused" and readable != message
    raised = errors.reworded(error, str(readable)) if is_reworded and isinstance(error, Exception) else error
    if isinstance(raised, NotDispatched):
        setattr(raised, _SPOKE_OF, call.turn)
    if raised is not error:
        raise raised from None
