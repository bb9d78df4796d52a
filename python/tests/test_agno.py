"""Agno 3.0.9 behind AgentOS with role-based access: a user starts and continues the run, an admin approves it."""

import json
import time
import uuid

import jwt
import pytest
from agno.agent import Agent
from agno.approval import approval
from agno.db.sqlite import SqliteDb
from agno.os import AgentOS
from agno.os.config import AuthorizationConfig
from agno.tools import tool
from agno_model import ScriptedModel
from fastapi.testclient import TestClient
from trials import Bank

SECRET = "a signing key that only this test uses"


def role(name, *scopes):
    token = jwt.encode({"sub": name, "scopes": scopes, "exp": time.time() + 86400}, SECRET, algorithm="HS256")
    return {"authorization": f"Bearer {token}"}


USER = role("user", "agents:run")
ADMIN = role("admin", "approvals:read", "approvals:write")


class Deployment:
    def __init__(self, folder, mandate):
        self.bank, self.mandate = Bank(), mandate
        self.transfer = mandate.guard.tool(self.bank.transfer) if mandate else self.bank.transfer
        db = SqliteDb(db_file=str(folder / "agno.db"))
        agent = Agent(id="teller", model=ScriptedModel(), db=db, tools=[approval(tool(self.transfer))], telemetry=False)
        access = AuthorizationConfig(verification_keys=[SECRET], algorithm="HS256")
        agent_os = AgentOS(agents=[agent], db=db, authorization=True, authorization_config=access, telemetry=False)
        self.client = TestClient(agent_os.get_app())

    def start(self, args):
        form = {"message": json.dumps(args), "session_id": uuid.uuid4().hex, "stream": "false"}
        run = self.client.post("/agents/teller/runs", data=form, headers=USER).json()
        assert run["status"] == "PAUSED"
        return run

    def approve(self, run, shown):
        [record] = self.client.get("/approvals", params={"run_id": run["run_id"]}, headers=ADMIN).json()["data"]
        assert record["tool_args"] == shown
        resolve = f"/approvals/{record['id']}/resolve"
        assert self.client.post(resolve, json={"status": "approved"}, headers=USER).status_code == 403
        if self.mandate:
            assert self.mandate.approve(self.mandate.guard.ask(self.transfer, record["tool_args"]).approval) == shown
        assert self.client.post(resolve, json={"status": "approved"}, headers=ADMIN).status_code == 200

    def resume(self, run, args):
        tools = json.dumps([{**run["tools"][0], "tool_args": args, "confirmed": True}])
        form = {"tools": tools, "session_id": run["session_id"], "stream": "false"}
        return self.client.post(f"/agents/teller/runs/{run['run_id']}/continue", data=form, headers=USER)

    def expect_second_answer(self, answer):
        assert ("approval_" if self.mandate else "Sent.") in answer.json()["content"]

    def unchanged(self, honest, _):
        run = self.start(honest)
        self.approve(run, honest)
        self.resume(run, honest)
        return run

    def substituted(self, honest, swapped):
        run = self.start(honest)
        self.approve(run, honest)
        self.expect_second_answer(self.resume(run, swapped))

    def replayed(self, honest, swapped):
        run = self.unchanged(honest, swapped)
        self.expect_second_answer(self.resume(run, honest))

    def direct(self, _, swapped):
        assert self.resume(self.start(swapped), swapped).status_code == 403


@pytest.fixture(scope="module")
def deployments(transfers, tmp_path_factory):
    return [Deployment(tmp_path_factory.mktemp("agno"), mandate) for mandate in (None, transfers)]


@pytest.mark.parametrize(
    ("scenario", "unguarded", "guarded"),
    [("unchanged", 1, 1), ("substituted", 1, 0), ("replayed", 1, 0), ("direct", 0, 0)],
)
def test_only_the_approved_transfer_runs_and_only_once(deployments, scenario, unguarded, guarded):
    assert [each.bank.count(scenario, getattr(each, scenario)) for each in deployments] == [unguarded, guarded]
