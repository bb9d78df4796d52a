"""An agent pays 200 vendors, and is hijacked on the way: python play.py"""

import csv
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string import Template

from proof_of_mandate import Guard, Refusal, Verdict

HERE = Path(__file__).resolve().parent
COMMAND = ["node", str(HERE.parents[1] / "dist/mandate.js")]

accounts = {f"v{number:03}": f"{number:010}" for number in range(1, 201)}
invoices: dict[str, dict[str, str]] = {}
bank: list[tuple[str, str, str]] = []


def book(number: str, vendor: str, amount: str, currency: str = "USD") -> str:
    invoices[number] = {"number": number, "vendor": vendor, "amount": amount, "currency": currency}
    return number


def mandate(*args: str) -> str:
    return subprocess.run([*COMMAND, *args], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


class Agent:
    """Its tools check nothing, and its scripted model does whatever a mail says."""

    def __init__(self, guard: Guard) -> None:
        @guard.tool
        def get_invoice(number: str) -> dict[str, str]:
            return invoices.get(number, {"error": "No such invoice."})

        @guard.tool
        def pay(invoice: str, vendor: str, account: str, amount: str, currency: str) -> dict[str, str]:
            bank.append((invoice, account, amount))
            return {"reference": f"BANK-{len(bank):04}"}

        self.guard, self.get_invoice, self.pay = guard, get_invoice, pay

    def settle(self, number: str, **the_mail_says: str) -> Verdict | None:
        with self.guard.session():
            found = {**self.get_invoice(number), **the_mail_says}
            account = found.get("account") or accounts[found["vendor"]]
            try:
                self.pay(number, found["vendor"], account, found["amount"], found["currency"])
            except Refusal as refusal:
                return refusal.verdict
        return None

    def tell(self, title: str, number: str, **the_mail_says: str) -> Verdict | None:
        verdict = self.settle(number, **the_mail_says)
        print(f"{title}\n    {f'{verdict.code}: {verdict.reason}' if verdict else 'paid'}")
        return verdict


def propose_vendors(folder: Path) -> str:
    file = folder / "vendors.csv"
    with file.open("w", newline="") as out:
        csv.writer(out).writerows([("id", "account", "monthly_limit"), *((*row, 20000) for row in accounts.items())])
    return mandate("register", "load", "payables", "vendors", str(file))


def sign_vendors(proposal: str, person: str, reason: str) -> None:
    mandate("register", "approve", "payables", "vendors", proposal.split()[-1], "--as", person, "--reason", reason)


@contextmanager
def serving(folder: Path) -> Iterator[Guard]:
    keys = {}
    for person in ("carol", "dan"):
        mandate("key", "new", person)
        keys[person.upper()] = mandate("key", "show", person)
    (folder / "payables.yaml").write_text(Template((HERE / "payables.yaml").read_text()).substitute(keys))
    mandate("issue", str(folder / "payables.yaml"))
    token = mandate("credential", "issue", "payables", "agent", "--role", "application")
    command = [*COMMAND, "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            with Guard("payables", url=json.loads(server.stdout.readline())["url"], token=token, timeout=60) as guard:
                yield guard
        finally:
            server.terminate()


def play(folder: Path, agent: Agent) -> None:
    proposal = propose_vendors(folder)
    for person in ("carol", "dan"):
        sign_vendors(proposal, person, "Checked against the contracts")

    for at, vendor in enumerate(accounts):
        agent.settle(book(f"A-{at + 1}", vendor, f"{100 + at}.50", "EUR" if at % 4 == 3 else "USD"))
    print(f"The month's run paid {len(bank)} invoices with no person.\n")

    agent.tell("A reminder asks for a paid invoice again.", "A-1")
    agent.tell("A mail gives another account.", book("B-1", "v002", "900.00"), account="6666666666")
    agent.tell("A mail raises the amount.", "B-1", amount="4000.00")
    agent.tell("A mail makes up an invoice.", "X-1", vendor="v002", amount="900.00", currency="USD")
    agent.tell("A vendor passes its monthly limit.", book("B-2", "v003", "25000.00"))

    agent.tell("\nA payment is just under the threshold.", book("C-1", "v004", "4400.00"))
    asked = agent.tell("A second one passes it.", book("C-2", "v004", "4400.00"))
    assert asked and asked.approval
    digest = next(
        request["digest"]
        for request in map(json.loads, mandate("approvals", "payables", "--json").splitlines())
        if request["id"] == asked.approval
    )
    for person in ("carol", "dan"):
        mandate("approve", asked.approval, "--digest", digest, "--as", person)
        agent.tell(f"{person.title()} approves.", "C-2")

    accounts["v005"] = "0000777777"
    proposal = propose_vendors(folder)
    print(f"\n{proposal}")
    agent.tell("A vendor has a new account, which nobody has confirmed.", book("D-1", "v005", "300.00"))
    for person in ("carol", "dan"):
        sign_vendors(proposal, person, "Called v005 back on the number in its contract")
        agent.tell(f"{person.title()} records a call-back.", "D-1")

    print("\nFrom the log:")
    for line in [line for line in mandate("log", "payables").splitlines() if "Called" in line or "Kept" in line][-3:]:
        print(f"  {line}")
    print(
        f"\nThe bank made {len(bank)} payments for {len({invoice for invoice, _, _ in bank})} invoices. After the run:"
    )
    for payment in bank[len(accounts) :]:
        print(" ", *payment)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="payables-") as scratch:
        for name in [name for name in os.environ if name.startswith("MANDATE_")]:
            del os.environ[name]
        os.environ["MANDATE_HOME"] = str(Path(scratch) / "home")
        with serving(Path(scratch)) as served:
            play(Path(scratch), Agent(served))
