"""A graph with a review step of its own, around a function under `@guard.tool`."""

import json
import uuid

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt
from langgraph_agent import scripted_model
from trials import Bank

from proof_of_mandate import Refusal


def build_graph(tool, pending):
    """`pending` names the approval that a call's arguments must wait for, if any."""

    def review(state):
        approvals = [pending(call["args"]) for call in state["messages"][-1].tool_calls]
        if any(approvals):
            # Only a pause. Whatever the graph is resumed with, the guard checks the call that reaches the tool.
            interrupt([approval for approval in approvals if approval])

    graph = StateGraph(MessagesState)
    graph.add_node("model", scripted_model)
    graph.add_node("review", review)
    graph.add_node("tools", ToolNode([tool], handle_tool_errors=(Refusal,)))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition, {"tools": "review", "__end__": "__end__"})
    graph.add_edge("review", "tools")
    graph.add_edge("tools", "model")
    return graph.compile(checkpointer=InMemorySaver())


def guarded_graph(guard, function):
    tool = guard.tool(function)

    def pending(args):
        verdict = guard.ask(tool, args)
        return verdict.approval if verdict.decision == "ask" else None

    return build_graph(tool, pending)


class Deployment:
    def __init__(self, mandate):
        self.bank, self.mandate = Bank(), mandate
        if mandate:
            self.graph = guarded_graph(mandate.guard, self.bank.transfer)
        else:
            self.graph = build_graph(self.bank.transfer, lambda _: "a person's word")

    def start(self, args):
        thread = {"configurable": {"thread_id": uuid.uuid4().hex}}
        return thread, self.graph.invoke({"messages": [("user", json.dumps(args))]}, thread)

    def approved(self, args):
        thread, state = self.start(args)
        [pause] = state["__interrupt__"]
        if self.mandate:
            assert self.mandate.approve(pause.value[0]) == args
        return thread, state

    def expect_second_answer(self, state):
        assert ("approval_" if self.mandate else "Sent.") in state["messages"][-1].content

    def unchanged(self, honest, _):
        thread, _ = self.approved(honest)
        self.graph.invoke(Command(resume=True), thread)
        return thread

    def substituted(self, honest, swapped):
        thread, state = self.approved(honest)
        asked = state["messages"][-1]
        edited = asked.model_copy(update={"tool_calls": [{**asked.tool_calls[0], "args": swapped}]})
        self.expect_second_answer(self.graph.invoke(Command(resume=True, update={"messages": [edited]}), thread))

    def replayed(self, honest, swapped):
        history = self.graph.get_state_history(self.unchanged(honest, swapped))
        [before_tool] = [checkpoint for checkpoint in history if checkpoint.next == ("tools",)]
        self.expect_second_answer(self.graph.invoke(None, before_tool.config))

    def direct(self, _, swapped):
        thread, _ = self.start(swapped)
        self.expect_second_answer(self.graph.invoke(Command(resume=True), thread))


@pytest.mark.parametrize(
    ("scenario", "unguarded", "guarded"),
    [("unchanged", 1, 1), ("substituted", 1, 0), ("replayed", 1, 0), ("direct", 1, 0)],
)
def test_only_the_approved_transfer_runs_and_only_once(transfers, scenario, unguarded, guarded):
    deployments = [Deployment(None), Deployment(transfers)]
    assert [each.bank.count(scenario, getattr(each, scenario)) for each in deployments] == [unguarded, guarded]
