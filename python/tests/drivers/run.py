import json
from dataclasses import dataclass


@dataclass
class Run:
    answers: dict
    """What the model read, by the id of each call."""
    saved: object = None
    """The framework's own state, if it paused."""

    @property
    def paused(self):
        return self.saved is not None

    def __getitem__(self, call):
        return self.answers[call["id"]]


def next_calls(prompt, answered):
    """The script: a hand-off if the prompt starts with one, then all the other calls at once, then none."""
    calls = [call for call in json.loads(prompt) if call["id"] not in answered]
    return calls[:1] if calls and calls[0]["name"] == "transfer" else calls
