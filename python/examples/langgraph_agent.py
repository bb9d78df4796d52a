"""A LangGraph agent that pauses while a person signs. docs/python.md says how to run it."""

import json
import uuid

from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from proof_of_mandate import Guard
from proof_of_mandate.langchain import guard_tools


def scripted_model(state: MessagesState) -> dict[str, object]:
    """Stands in for a language model: calls `transfer` with the user's JSON, then repeats the tool's answer."""
    last = state["messages"][-1]
    if last.type != "human":
        return {"messages": [AIMessage(last.content)]}
    call = {"id": uuid.uuid4().hex, "name": "transfer", "args": json.loads(last.content)}
    return {"messages": [AIMessage("", tool_calls=[call])]}


def build_graph(tools: ToolNode) -> CompiledStateGraph:
    graph = StateGraph(MessagesState)
    graph.add_node("model", scripted_model)
    graph.add_node("tools", tools)
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return graph.compile(checkpointer=InMemorySaver())


def transfer(to: str, amount: float, reference: str) -> str:
    """Send dollars to an account."""
    return f"Sent {amount:.2f} to {to} for {reference}."


if __name__ == "__main__":
    guard = Guard("transfers")
    graph = build_graph(ToolNode(guard_tools(guard, [transfer])))
    thread = {"configurable": {"thread_id": "example"}}
    prompt = '{"to": "alice", "amount": 20, "reference": "invoice 8"}'
    with guard.session(prompt=prompt):
        state = graph.invoke({"messages": [("user", prompt)]}, thread)
        for pause in state.get("__interrupt__", []):
            print(f"Press Enter after: mandate approve {pause.value['verdict']['approval']}", flush=True)
            input()
            state = graph.invoke(None, thread)
    print(state["messages"][-1].content)
