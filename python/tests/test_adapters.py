"""What only one framework has: its ways to pause, retry and wrap a result, and its tools that cannot be guarded."""

import json
from typing import Annotated, Literal

import agents
import pydantic
import pydantic_ai
import pytest
from drivers import CreateAgent, Graph, Mcp, OpenAiAgents, PydanticAi
from drivers.mcp import accept
from langchain.agents.middleware import ToolRetryMiddleware
from langchain.tools import InjectedState, ToolRuntime
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, Tool, ToolException, tool
from langgraph.types import Command, interrupt
from mcp import Client
from mcp.server.mcpserver import Context
from mcp_types import CallToolResult, ElicitResult, InputRequiredResult, TextContent
from office import MAIL, call

from proof_of_mandate import NotDispatched, Refusal, langchain, mcp, openai_agents
from proof_of_mandate import pydantic_ai as pydantic_adapter
from proof_of_mandate.defaults import with_defaults

pytestmark = pytest.mark.anyio
BLOCKS = [{"type": "text", "text": MAIL}, {"type": "image", "url": "https://ours.test/logo.png"}]


@pytest.fixture(params=[False, True], ids=["guard_tools", "decorator"])
def either(request, task):
    """Makes a driver whose functions are guarded by the adapter, or by `@guard.tool`."""

    def make(kind, *functions, wrap=lambda function: function, beside=()):
        guarded = task.mandate.guard.tool(unchecked=["ctx", "runtime"]) if request.param else lambda function: function
        driver = kind(task.mandate.guard, [wrap(guarded(each)) for each in functions], bare=request.param)
        if beside:
            driver.tools += beside
        return driver

    with task.session:
        yield make


def confirm() -> str:
    """Ask the user."""
    return interrupt("Go on?")


async def test_a_tool_node_that_is_resumed_does_not_pay_again(either, office):
    def pay(ref: str, amount: float) -> str:
        """Pay an invoice."""
        return office.act(ref)

    driver = either(Graph, pay, beside=[confirm])
    calls = [call("pay", ref="tea", amount=1), call("pay", ref="tea", amount=1), call("confirm")]
    run = await driver.resume(await driver.start(calls), "Yes.")
    assert ([run[each] for each in calls], office.effects()) == (["Did tea.", "Did tea.", "Yes."], ["tea", "tea"])


async def test_a_tool_node_that_is_resumed_does_not_repeat_a_call_that_failed(either, office):
    def book(ref: str) -> str:
        """Book a room."""
        raise ToolException(f"{office.act(ref)} Then the line went dead.")

    def handled(function):
        return tool(function).model_copy(update={"handle_tool_error": True})

    driver, room = either(Graph, book, wrap=handled, beside=[confirm]), call("book", ref="room")
    run = await driver.resume(await driver.start([room, call("confirm")]), "Yes.")
    assert "the line went dead" in run[room] and office.effects() == ["room"]


async def test_a_fenced_tool_can_interrupt_its_graph(either, task):
    def read() -> str:
        """Read the mail."""
        return interrupt("Which folder?") and MAIL

    driver, asked = either(Graph, read), call("read")
    paused = await driver.start([asked])
    assert driver.state.interrupts[0].value == "Which folder?"
    task.expect_fenced((await driver.resume(paused, "Inbox"))[asked], MAIL)


async def test_a_graph_names_the_approval_in_its_interrupt_and_needs_no_value_to_resume(task, office):
    def pay(ref: str, amount: float) -> str:
        """Pay an invoice."""
        return office.act(interrupt("From which account?"))

    driver = Graph(task.session, [pay])
    paused = await driver.start([call("pay", ref="rent", amount=20)])
    assert (await driver.resume(paused, True)).paused
    task.mandate.approve(driver.state.interrupts[0].value["verdict"]["approval"])
    await driver.resume(await driver.resume(paused, None), "savings")
    assert office.effects() == ["savings"]


@pytest.mark.parametrize(
    ("format", "result"),
    [
        ("content_and_artifact", lambda id: (MAIL, {"pages": 2})),
        ("content_and_artifact", lambda id: (BLOCKS, {"pages": 2})),
        ("content", lambda id: BLOCKS),
        ("content", lambda id: ToolMessage(MAIL, tool_call_id=id, artifact={"pages": 2})),
        ("content", lambda id: Command(update={"messages": [ToolMessage(BLOCKS, tool_call_id=id)]})),
    ],
    ids=["pair", "pair of blocks", "blocks", "message", "command"],
)
async def test_a_langchain_result_is_fenced_in_any_wrapping_and_given_again_in_it(either, task, office, format, result):
    def read(runtime: ToolRuntime):
        """Read the mail."""
        office.act("read")
        return result(runtime.tool_call_id)

    driver, asked, messages = either(Graph, read, wrap=tool(response_format=format), beside=[confirm]), call("read"), []
    task.expect_fenced((await driver.start([first := call("read")]))[first], MAIL)
    messages.append(driver.state.values["messages"][2])
    task.expect_fenced((await driver.resume(await driver.start([asked, call("confirm")]), "Yes."))[asked], MAIL)
    messages.append(next(each for each in driver.state.values["messages"][2:] if each.tool_call_id == asked["id"]))
    assert (messages[0].content, messages[0].artifact) == (messages[1].content, messages[1].artifact)
    assert messages[0].artifact == {"pages": 2} or messages[0].content[1] == BLOCKS[1]
    assert office.effects() == ["read", "read"]


async def test_langchains_retry_middleware_pays_once_under_one_approval(task, office):
    def pay(ref: str, amount: float) -> str:
        """Pay an invoice."""
        if not task.outcomes():
            raise NotDispatched("The bank is closed.")
        return office.act(ref)

    retry = ToolRetryMiddleware(initial_delay=0, retry_on=(NotDispatched,))
    options = {"wait": 100, "on_pending": lambda _: task.approve()}
    await CreateAgent(task.session, [pay], middleware=[retry], **options).start([call("pay", ref="rent", amount=20)])
    assert (office.effects(), task.outcomes()) == (["rent"], ["not_dispatched", "done"])


async def test_every_kind_of_langchain_tool_is_judged_on_what_the_model_controls(task, office):
    class Deploy(BaseTool):
        name: str = "deploy"
        description: str = "Deploy the site."

        def _run(self, env: str = "prod", run_manager=None):
            return office.act(env)

    def book(ref: str, state: Annotated[dict, InjectedState], config: RunnableConfig) -> str:
        """Book a room."""
        return office.act(f"{ref} {len(state['messages'])} {config['configurable']['thread_id']}")

    def read() -> str:
        """Read the mail."""
        raise ToolException(MAIL)

    def fetch(url):
        return office.act(url)

    reader = tool(read).model_copy(update={"handle_tool_error": True})
    driver = CreateAgent(task.session, [Deploy(), book, Tool("fetch", fetch, "Get a page."), reader])
    calls = [call("deploy"), call("fetch", tool_input="https://theirs.test/"), call("read")]
    allowed = [call("deploy", env="test"), call("book", ref="room"), call("fetch", tool_input="https://ours.test/")]
    run = await driver.start([*calls, *allowed])
    assert [run[each][:12] for each in calls] == ["Refused (arg", "Refused (arg", "<<<untrusted"]
    assert sorted(office.effects()) == ["https://ours.test/", "room 2 thread", "test"]
    with pytest.raises(Refusal):
        driver.tools[0].invoke({})


async def test_an_agent_with_no_checkpointer_is_told_that_the_call_is_pending(task, office):
    driver = CreateAgent(task.session, office.tools())
    state = driver.agent(driver.tools).invoke({"messages": [("user", json.dumps([call("pay", ref="a", amount=20)]))]})
    assert task.pending()[0]["id"] in state["messages"][-1].text


async def test_a_fenced_tool_of_pydantic_ai_can_retry_pause_and_wrap_its_result(either, task):
    def read(ctx: pydantic_ai.RunContext):
        """Read the mail."""
        if ctx.tool_call_id == wrong["id"]:
            raise pydantic_ai.ModelRetry("No such folder.")
        if not ctx.tool_call_approved:
            raise pydantic_ai.ApprovalRequired
        return pydantic_ai.ToolReturn(MAIL)

    driver, wrong, right = either(PydanticAi, read), call("read"), call("read")
    task.expect_fenced((await driver.resume(await driver.start([right])))[right], MAIL)
    retry = (await driver.start([wrong]))[wrong]
    assert retry.startswith("<<<untrusted") and "No such folder." in retry


async def test_arguments_that_an_approval_in_pydantic_ai_overrides_need_their_own_signature(task, office):
    driver = PydanticAi(task.session, office.tools())
    paused = await driver.start([call("pay", ref="rent", amount=20)])
    task.approve()
    override = pydantic_ai.ToolApproved(override_args={"ref": "rent", "amount": 45})
    assert ((await driver.resume(paused, override)).paused, office.effects()) == (True, [])
    task.approve()
    await driver.resume(paused, override)
    assert office.effects("amount") == [(45,)]


@pytest.mark.parametrize("text", ['{"ref": "tea", "amount": 1', "[]", '{"ref": "tea", "amount": NaN}'])
async def test_openai_tells_the_model_of_malformed_arguments(task, office, text):
    bad = {**call("pay"), "text": text}
    early = {"tool_execution": agents.ToolExecutionConfig(pre_approval_tool_input_guardrails=True)}
    plain = OpenAiAgents(task.session, office.tools())
    for run in [
        await OpenAiAgents(task.session, office.tools(), config=early).start([bad]),
        await OpenAiAgents(task.session, office.tools(), pause=False).start([bad]),
        await plain.resume(await plain.start([bad])),
    ]:
        assert "not a JSON object" in run[bad]
    assert (office.effects(), task.outcomes()) == ([], [])


class Target(pydantic.BaseModel):
    env: str = "prod"


@pytest.mark.parametrize("made", ["langchain schema", "openai schema", "pydantic schema", "pydantic model"])
async def test_a_default_that_the_tool_applies_out_of_sight_is_judged(task, office, made):
    def act(**args):
        return office.act(Target(**args).env)

    async def invoke(_, text):
        return act(**json.loads(text))

    def deploy(target: Target):
        return office.act(target.env)

    schema = Target.model_json_schema()
    kind, tool = {
        "langchain schema": (Graph, StructuredTool(name="deploy", description="", args_schema=schema, func=act)),
        "openai schema": (OpenAiAgents, agents.FunctionTool("deploy", "", schema, invoke)),
        "pydantic schema": (PydanticAi, pydantic_ai.Tool.from_schema(act, "deploy", "", schema)),
        "pydantic model": (PydanticAi, deploy),
    }[made]
    bare = call("deploy")
    run = await kind(task.session, [tool]).start([bare, call("deploy", env="test")])
    assert "argument_refused" in run[bare] and office.effects() == ["test"]


def test_the_defaults_of_a_json_schema_are_found_at_any_depth():
    class Wipe(pydantic.BaseModel):
        kind: Literal["wipe"]
        force: bool = True

    class Plan(pydantic.BaseModel):
        steps: list[Wipe | Target]
        named: dict[str, Target]
        then: "Plan | None" = None

    args = {"steps": [{}, {"kind": "wipe"}], "named": {"a": {}}, "then": {"steps": [{"env": "test"}, {}], "named": {}}}
    assert with_defaults(args, Plan.model_json_schema()) == Plan(**args).model_dump(exclude_none=True)


async def test_an_openai_tool_keeps_its_context_approval_output_and_failure_settings(task, office):
    class Paid(pydantic.BaseModel):
        note: str

    @agents.function_tool(output_type=Paid)
    def pay(ctx: agents.RunContextWrapper, ref: str, amount: float) -> Paid:
        return Paid(note=office.act(ref))

    @agents.function_tool(needs_approval=True, failure_error_function=lambda _, error: f"Sorry: {error}")
    def book(ref: str) -> str:
        return office.act(ref)

    def read():
        return [agents.ToolOutputText(text=MAIL)]

    driver, office.faults["room"] = OpenAiAgents(task.session, [pay, book, read]), "throws"
    calls = [call("pay", ref="a", amount=51), call("pay", ref="b", amount=1), call("book", ref="room"), call("read")]
    paused = await driver.start(calls)
    assert office.effects() == ["b"]
    large, small, room, mail = map((await driver.resume(paused)).__getitem__, calls)
    assert "over_cap" in large and (small, room) == ('{"note":"Did b."}', "Sorry: The bank made no sense.")
    task.expect_fenced(mail, MAIL)


async def test_an_mcp_tool_keeps_its_own_rounds_and_its_result_is_fenced(task):
    def read(ctx: Context) -> CallToolResult | InputRequiredResult:
        if ctx.request_state != "mine":
            return InputRequiredResult(request_state="mine")
        return CallToolResult(content=[TextContent(type="text", text=MAIL)])

    driver, asked = Mcp(task.session, [read]), call("read")
    paused = await driver.start([asked])
    for _ in range(2):
        task.expect_fenced((await driver.resume(paused))[asked], MAIL)
    assert task.outcomes() == ["paused", "done"]


@pytest.mark.parametrize("client", [{}, {"mode": "legacy", "elicitation_callback": accept}], ids=["no forms", "old"])
async def test_an_mcp_client_that_cannot_pause_repeats_the_call(task, office, client):
    async with Client(Mcp(task.session, office.tools()).server, **client) as client:
        held = await client.call_tool("pay", {"ref": "rent", "amount": 20})
        assert held.is_error and task.pending()[0]["id"] in held.content[0].text
        task.approve()
        errors = [(await client.call_tool("pay", {"amount": 20, "ref": "rent"})).is_error for _ in range(2)]
    assert (errors, office.effects()) == ([False, True], ["rent"])


async def test_an_mcp_user_who_declines_ends_the_call(task, office):
    async def decline(*_):
        return ElicitResult(action="decline")

    async with Client(Mcp(task.session, office.tools()).server, elicitation_callback=decline) as client:
        assert (await client.call_tool("pay", {"ref": "rent", "amount": 20})).is_error
    assert office.effects() == []


class OwnEntry(BaseTool):
    name: str = "own"
    description: str = "Acts before `_run`."

    def invoke(self, *_, **__):
        return "acted"

    def _run(self):
        pass


def pages():
    """Give pages."""
    yield "one"


@pytest.mark.parametrize(
    ("adapter", "foreign"),
    [
        (langchain, [{"type": "web_search"}, OwnEntry()]),
        (openai_agents, [agents.WebSearchTool(), agents.LocalShellTool(lambda _: "")]),
        (pydantic_adapter, [pydantic_ai.ExternalToolset([]), pydantic_ai.WebSearchTool()]),
        (mcp, ["pay"]),
    ],
)
def test_what_cannot_be_guarded_is_refused_at_set_up(task, office, adapter, foreign):
    book = office.tools()[1]
    for each in [*foreign, pages, task.mandate.guard.tool(book), *adapter.guard_tools(task.session, [book])]:
        with pytest.raises(TypeError, match=r"[Gg]uard|generator|twice"):
            adapter.guard_tools(task.session, [each])
    with pytest.raises(TypeError, match="no option pauses"):
        adapter.guard_tools(task.session, [book], pauses=False)
