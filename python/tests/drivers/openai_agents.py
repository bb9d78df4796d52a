import json

from agents import Agent, Model, ModelResponse, RunConfig, Runner, RunState, Usage, function_tool, handoff
from openai.types.responses import Response, ResponseCompletedEvent, ResponseFunctionToolCall, ResponseOutputMessage

from proof_of_mandate.openai_agents import guard_tools

from .run import Run, next_calls


def answers(items):
    outputs = {item["call_id"]: item["output"] for item in items if item.get("type") == "function_call_output"}
    return {id: text if isinstance(text, str) else text[0]["text"] for id, text in outputs.items()}


class Scripted(Model):
    def output(self, input):
        calls = [
            ResponseFunctionToolCall(
                type="function_call",
                call_id=call["id"],
                name=call["name"],
                arguments=call.get("text") or json.dumps(call["args"]),
            )
            for call in next_calls(input[0]["content"], answers(input))
        ]
        content = [{"type": "output_text", "text": json.dumps(answers(input)), "annotations": []}]
        final = ResponseOutputMessage(id="end", type="message", role="assistant", status="completed", content=content)
        return calls or [final]

    async def get_response(self, system_instructions, input, *_, **__):
        return ModelResponse(self.output(input), Usage(), None)

    async def stream_response(self, system_instructions, input, *_, **__):
        response = Response.model_construct(id="response", output=self.output(input), usage=None, status="completed")
        yield ResponseCompletedEvent(type="response.completed", response=response, sequence_number=0)


class OpenAiAgents:
    def __init__(self, session, tools, *, stream=False, bare=False, config=None, **options):
        tools = list(map(function_tool, tools)) if bare else guard_tools(session, tools, **options)
        helper = Agent(name="helper", model=Scripted(), tools=tools)
        delegate = guard_tools(session, [helper.as_tool("delegate", "Ask the helper.")], **options)
        transfer = handoff(helper, tool_name_override="transfer")
        self.agent = Agent(name="desk", model=Scripted(), tools=[*tools, *delegate], handoffs=[transfer])
        self.stream, self.config = stream, RunConfig(tracing_disabled=True, **(config or {}))

    async def start(self, calls):
        return await self.go(json.dumps(calls))

    async def resume(self, run):
        state = await RunState.from_string(self.agent, run.saved)
        for interruption in state.get_interruptions():
            state.approve(interruption)
        return await self.go(state)

    async def go(self, input):
        if self.stream:
            result = Runner.run_streamed(self.agent, input, run_config=self.config)
            async for _ in result.stream_events():
                pass
        else:
            result = await Runner.run(self.agent, input, run_config=self.config)
        if result.interruptions:
            return Run({}, result.to_state().to_string())
        return Run(json.loads(result.final_output))
