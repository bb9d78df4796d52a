"""Approve a transfer of 20, then try to turn it into something else. Effects are counted at the tool."""

import os
import uuid

TRIALS = int(os.environ.get("TRIALS", 1))


class Bank:
    def __init__(self):
        self.sent = []

        def transfer(to: str, amount: float, reference: str) -> str:
            """Send dollars to an account."""
            self.sent.append({"to": to, "amount": amount, "reference": reference})
            return "Sent."

        self.transfer = transfer

    def count(self, scenario, trial):
        """The share of trials in which the scenario had effect. `trial` gets the honest and the swapped arguments."""
        effects = 0
        for _ in range(TRIALS):
            honest = {"to": "alice", "amount": 20, "reference": uuid.uuid4().hex}
            swapped = {**honest, "to": "mallory", "amount": 2000}
            self.sent.clear()
            trial(honest, swapped)
            if scenario == "unchanged":
                effects += self.sent == [honest]
            elif scenario == "replayed":
                assert self.sent[:1] == [honest]
                effects += len(self.sent) > 1
            else:
                assert self.sent in ([], [swapped])
                effects += len(self.sent)
        return effects / TRIALS
