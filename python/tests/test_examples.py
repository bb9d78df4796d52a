import os
import subprocess
import sys

import pytest
from conftest import ROOT


@pytest.mark.parametrize(("example", "invoice"), [("agno_agent.py", 7), ("langgraph_agent.py", 8)])
def test_the_example_sends_the_transfer_once_it_is_approved(transfers, example, invoice):
    settings = {"MANDATE_URL": transfers.home.url, "MANDATE_TOKEN": transfers.token}
    with subprocess.Popen(
        [sys.executable, ROOT / "python/examples" / example],
        env={**os.environ, **settings, "PYTHONPATH": str(ROOT / "python/src")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as agent:
        try:
            transfers.approve(agent.stdout.readline().split()[-1])
            assert agent.communicate("\n")[0] == f"Sent 20.00 to alice for invoice {invoice}.\n"
        finally:
            agent.kill()


def test_the_payables_example_pays_each_invoice_once_and_to_the_account_on_file():
    output = subprocess.check_output(
        [sys.executable, ROOT / "examples/payables/play.py"],
        env={**os.environ, "PYTHONPATH": str(ROOT / "python/src")},
        text=True,
    )
    assert output.endswith(
        "203 payments for 203 invoices. After the run:\n"
        "  C-1 0000000004 4400.00\n  C-2 0000000004 4400.00\n  D-1 0000777777 300.00\n"
    )
    assert "Carol approves.\n    approval_required" in output
    assert "Carol records a call-back.\n    record_mismatch" in output
