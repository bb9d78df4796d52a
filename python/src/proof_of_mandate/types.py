from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, TypeAlias

Decision: TypeAlias = Literal["allow", "ask", "deny"]
Json: TypeAlias = "bool | int | float | Decimal | str | list[Json] | dict[str, Json] | None"


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    code: str
    """Stable. Branch on this, never on the reason."""
    reason: str
    approval: str | None = None
    """The approval request that is pending, or that released the call."""
    receipt: int | None = None


@dataclass(frozen=True)
class Operation:
    """What the guard checked and released. Dispatch these arguments and no others."""

    tool: str
    args: Mapping[str, object]
    verdict: Verdict


class Refusal(Exception):
    """The guard did not release the operation, or could not be asked."""

    def __init__(self, verdict: Verdict) -> None:
        # Not super(): `@guard.tool` mixes in the frameworks' errors, which take other arguments.
        Exception.__init__(self, verdict)
        self.verdict = verdict

    def __str__(self) -> str:
        return f"{self.verdict.code}: {self.verdict.reason}"

    def __reduce__(self) -> tuple[type["Refusal"], tuple[Verdict]]:
        return Refusal, (self.verdict,)


class NotDispatched(Exception):
    """Raise it from a tool that can prove the operation never left. Only this gives the money back."""


class Paused(Exception):
    """Raise it from a tool that has stopped to wait, before any effect. The call may be entered again under its id."""


class FailedBefore(RuntimeError):
    """The call was entered again after it had failed. It was not run a second time."""

    def __init__(self, cause: object) -> None:
        Exception.__init__(self, cause)

    def __str__(self) -> str:
        return f"This call failed, and is not run again: {self.args[0]}"


def model_text(error: Refusal | FailedBefore) -> str:
    """What the model reads in place of the tool's answer."""
    return f"Refused ({error.verdict.code}): {error.verdict.reason}" if isinstance(error, Refusal) else str(error)


def denied(code: str, reason: str) -> Refusal:
    return Refusal(Verdict("deny", code, reason))
