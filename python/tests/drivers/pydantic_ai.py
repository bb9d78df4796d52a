import json

from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests, DeferredToolResults, RunContext, ToolOutput
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from proof_of_mandate.pydantic_ai import guard_tools

from .run import Run, next_calls


def answers(messages):
    parts = (part for message in messages for part in message.parts)
    return {part.tool_call_id: str(part.content) for part in parts if part.part_kind in ("tool-return", "retry-prompt")}


def respond(messages, _):
    calls = next_calls(messages[0].parts[0].content, answers(messages))
    parts = [ToolCallPart(call["name"], call["args"], call["id"]) for call in calls]
    return ModelResponse(parts or [TextPart(json.dumps(answers(messages)))])


async def stream(messages, info):
    for index, part in enumerate(respond(messages, info).parts):
        if isinstance(part, TextPart):
            yield part.content
        else:
            yield {index: DeltaToolCall(part.tool_name, part.args_as_json_str(), tool_call_id=part.tool_call_id)}


async def drain(_, events):
    async for _ in events:
        pass


def transfer() -> None:
    """Let the helper take over."""


class PydanticAi:
    """Its agents nest and hand off in the program's own code, which also carries a helper's pause outwards."""

    def __init__(self, session, tools, *, stream=False, bare=False, **options):
        self.stream = stream
        self.given = {"tools": tools} if bare else {"toolsets": guard_tools(session, tools, **options)}

        async def delegate(ctx: RunContext, input: str) -> str:
            """Ask the helper."""
            earlier = (ctx.tool_call_metadata or {}).get("helper")
            run = await (self.resume(earlier) if earlier else self.start(json.loads(input)))
            if run.paused:
                raise ApprovalRequired({"helper": run})
            return json.dumps(run.answers)

        self.delegate = guard_tools(session, [delegate], **options)

    async def start(self, calls):
        return await self.go(user_prompt=json.dumps(calls))

    async def resume(self, run, approval=True):
        history, waiting, metadata = run.saved
        results = DeferredToolResults(approvals=dict.fromkeys(waiting, approval), metadata=metadata)
        history = ModelMessagesTypeAdapter.validate_json(history)
        return await self.go(message_history=history, deferred_tool_results=results)

    async def go(self, **input):
        outputs = [str, DeferredToolRequests, ToolOutput(transfer, name="transfer")]
        agent = Agent(FunctionModel(respond, stream_function=stream), output_type=outputs, **self.given)
        result = await agent.run(**input, toolsets=self.delegate, event_stream_handler=drain if self.stream else None)
        if result.output is None:
            return await self.go(message_history=result.all_messages())
        saved = None
        if isinstance(result.output, DeferredToolRequests):
            waiting = [call.tool_call_id for call in result.output.approvals]
            saved = result.all_messages_json(), waiting, result.output.metadata
        return Run(answers(result.all_messages()), saved)
