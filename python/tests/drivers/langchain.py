import asyncio
import inspect
import json
import pickle

from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command

from proof_of_mandate.langchain import guard_tools

from .run import Run, next_calls

THREAD = {"configurable": {"thread_id": "thread"}}


def answers(messages):
    return {message.tool_call_id: message.text for message in messages if message.type == "tool"}


class Scripted(BaseChatModel):
    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *_, **__):
        calls = next_calls(messages[0].content, answers(messages))
        message = AIMessage("" if calls else json.dumps(answers(messages)), tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])


class CreateAgent:
    """LangChain's agent, run asynchronously."""

    def __init__(self, session, tools, *, stream=False, bare=False, middleware=(), **options):
        self.stream, self.middleware = stream, middleware
        self.guarded = (lambda tools: tools) if bare else (lambda tools: guard_tools(session, tools, **options))
        self.tools = self.guarded(tools)

    def agent(self, tools, **settings):
        return create_agent(Scripted(), tools, middleware=self.middleware, **settings)

    def build(self, calls, saver):
        helper = self.agent(self.tools)

        def delegate(input: str) -> str:
            """Ask the helper."""
            return helper.invoke({"messages": [("user", input)]})["messages"][-1].text

        def transfer(runtime: ToolRuntime) -> Command:
            """Let the helper take over."""
            messages = [*runtime.state["messages"], ToolMessage("Handed off.", tool_call_id=runtime.tool_call_id)]
            return Command(graph=Command.PARENT, goto="helper", update={"messages": messages})

        if calls[0]["name"] != "transfer":
            return self.agent([*self.tools, *self.guarded([delegate])], checkpointer=saver)
        graph = StateGraph(MessagesState).add_node("desk", self.agent(self.guarded([transfer])))
        return graph.add_node("helper", helper).add_edge(START, "desk").compile(checkpointer=saver)

    async def invoke(self, graph, input):
        if not self.stream:
            return await graph.ainvoke(input, THREAD)
        async for _ in graph.astream(input, THREAD, stream_mode=["messages", "updates"]):
            pass

    async def start(self, calls):
        return await self.go(calls, InMemorySaver(), {"messages": [("user", json.dumps(calls))]})

    async def resume(self, run, value=None):
        calls, storage, writes, blobs = pickle.loads(run.saved)
        saver = InMemorySaver()
        saver.storage["thread"].update(storage)
        saver.writes.update(writes)
        saver.blobs.update(blobs)
        return await self.go(calls, saver, None if value is None else Command(resume=value))

    async def go(self, calls, saver, input):
        graph = self.build(calls, saver)
        await self.invoke(graph, input)
        self.state = graph.get_state(THREAD)
        saved = pickle.dumps([calls, dict(saver.storage["thread"]), dict(saver.writes), dict(saver.blobs)])
        return Run(answers(self.state.values["messages"]), saved if self.state.interrupts else None)


class Graph(CreateAgent):
    """A hand-built graph whose one `ToolNode` runs all of a turn's calls, run synchronously."""

    def agent(self, tools, **settings):
        graph = StateGraph(MessagesState)
        graph.add_node("model", lambda state: {"messages": [Scripted().invoke(state["messages"])]})
        graph.add_node("tools", ToolNode(tools))
        graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
        return graph.compile(**settings)

    async def invoke(self, graph, input):
        if any(getattr(tool, "coroutine", None) or inspect.iscoroutinefunction(tool) for tool in self.tools):
            return await super().invoke(graph, input)
        steps = (lambda: list(graph.stream(input, THREAD))) if self.stream else lambda: graph.invoke(input, THREAD)
        await asyncio.to_thread(steps)
