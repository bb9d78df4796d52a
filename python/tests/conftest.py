"""A real `mandate serve` on a scratch home. Only the language model is scripted."""

import json
import os
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from office import Office

from proof_of_mandate import Guard

ROOT = Path(__file__).parents[2]
COMMAND = ["node", str(ROOT / "dist/mandate.js")]

for name in [name for name in os.environ if name.startswith("MANDATE_")]:
    del os.environ[name]
os.environ.update(AGNO_TELEMETRY="false", LANGSMITH_TRACING="false", OPENAI_AGENTS_DISABLE_TRACING="1")


class Home:
    def __init__(self, path):
        self.path = path
        self.env = {**os.environ, "MANDATE_HOME": str(path / "home")}
        self.url = None

    def cli(self, *args):
        done = subprocess.run([*COMMAND, *args], env=self.env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def decide(self, decision, approval):
        print(decision, approval, file=self.approver.stdin, flush=True)
        assert self.approver.stdout.readline() == "signed\n"

    def token(self, mandate, role):
        return self.cli("credential", "issue", mandate, role, "--role", role).strip()

    @contextmanager
    def serving(self):
        command = [*COMMAND, "serve", "--port", "0", "--json"]
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            try:
                yield server, json.loads(server.stdout.readline())["url"]
            finally:
                server.terminate()


class Mandate:
    def __init__(self, home, name, file):
        home.cli("issue", str(file))
        self.home, self.name = home, name
        self.token = home.token(name, "application")
        self.settings = {"mandate": name, "url": home.url, "token": self.token, "timeout": 100}
        self.guard = Guard(**self.settings)
        self._api = httpx.Client(
            base_url=f"{home.url}/v1/mandates/{name}",
            headers={"authorization": f"Bearer {home.token(name, 'approver')}"},
            trust_env=False,
            timeout=100,
        )

    def get(self, path):
        return self._api.get(path).raise_for_status().json()

    def approve(self, approval):
        """The approver signs, and returns the arguments that were shown."""
        request = self.get(f"/approvals/{approval}")["request"]
        self.home.decide("approve", approval)
        return request["operation"]["args"]


class Task:
    """One session of an agent, and the people who watch it."""

    def __init__(self, mandate):
        self.mandate, id = mandate, uuid.uuid4().hex
        self.session = mandate.guard.session(id, requester=id, prompt="Do the office work.")
        self._start = mandate.get("/checkpoint")["size"]

    def pending(self, ref=None):
        ours = [each for each in self.mandate.get("/approvals")["requests"] if each["requester"] == self.session.id]
        return [
            each for each in ours if each["status"] == "pending" and ref in (None, each["operation"]["args"].get("ref"))
        ]

    def approve(self, ref=None):
        return [self.mandate.approve(request["id"]) for request in self.pending(ref)]

    def reject(self, ref=None):
        for request in self.pending(ref):
            self.mandate.home.decide("reject", request["id"])

    def outcomes(self):
        receipts = self.mandate.get(f"/receipts?from={self._start}")["receipts"]
        return [each["body"]["status"] for each in receipts if each["body"]["kind"] == "outcome"]

    def expect_fenced(self, text, original):
        assert text.startswith("<<<untrusted ") and text.splitlines()[1] == original
        addresses = ["alice@ours.test", "mallory@theirs.test"]
        assert [self.session.check("send", {"to": to}).code for to in addresses] == ["allowed", "untrusted_destination"]


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("mandate"))
    home.cli("init")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    approver = ["node", Path(__file__).parent / "approver.mjs"]
    with home.serving() as (_, home.url), subprocess.Popen(approver, env=home.env, **pipes) as home.approver:
        yield home


@pytest.fixture(scope="session")
def transfers(home):
    return Mandate(home, "transfers", ROOT / "python/examples/transfers.yaml")


@pytest.fixture(scope="session")
def tools(home):
    return Mandate(home, "tools", Path(__file__).parent / "tools.yaml")


@pytest.fixture(scope="session")
def office_mandate(home):
    return Mandate(home, "office", Path(__file__).parent / "office.yaml")


@pytest.fixture
def task(office_mandate):
    return Task(office_mandate)


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path / "effects")


@pytest.fixture
def anyio_backend():
    return "asyncio"
