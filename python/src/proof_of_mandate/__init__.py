"""A client of `mandate serve`. The server decides; this package only asks it and obeys."""

from .guard import Guard
from .session import Session
from .types import NotDispatched, Operation, Paused, Refusal, Verdict

__all__ = ["Guard", "NotDispatched", "Operation", "Paused", "Refusal", "Session", "Verdict"]
