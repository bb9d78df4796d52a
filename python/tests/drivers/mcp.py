import asyncio
import json

from mcp import Client
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.request_state import RequestStateSecurity
from mcp_types import ElicitResult, InputRequiredResult

from proof_of_mandate.mcp import guard_tools

from .run import Run

KEY = "a key that only these tests use, for all their processes"


async def accept(*_):
    return ElicitResult(action="accept", content={})


async def ignore(*_):
    pass


class Mcp:
    """The official client calls a server, in the place of a model. A helper is a second call that a tool relays."""

    def __init__(self, session, tools, *, stream=False, bare=False, **options):
        async def delegate(ctx: Context, input: str) -> str | InputRequiredResult:
            """Ask the helper."""
            [call] = json.loads(input)
            result = await self.send(call, ctx.request_state, ctx.input_responses)
            return result if isinstance(result, InputRequiredResult) else json.dumps({call["id"]: result})

        guarded = guard_tools(session, [delegate, *([] if bare else tools)], **options)
        security = RequestStateSecurity(keys=[KEY])
        self.server = MCPServer("office", tools=guarded, request_state_security=security, log_level="CRITICAL")
        for tool in tools if bare else []:
            self.server.add_tool(tool)
        self.progress = ignore if stream else None

    async def send(self, call, state=None, responses=None):
        async with Client(self.server, elicitation_callback=accept) as client:
            result = await client.session.call_tool(
                call["name"],
                call["args"],
                progress_callback=self.progress,
                request_state=state,
                input_responses=responses,
                allow_input_required=True,
            )
        return result if isinstance(result, InputRequiredResult) else result.content[0].text

    async def start(self, calls):
        return await self.go({}, [(call, None, None) for call in calls])

    async def resume(self, run):
        return await self.go(dict(run.answers), run.saved)

    async def go(self, answers, entries):
        waiting = []
        results = await asyncio.gather(*(self.send(*entry) for entry in entries))
        for (call, *_), result in zip(entries, results, strict=True):
            if isinstance(result, InputRequiredResult):
                waiting.append((call, result.request_state, dict.fromkeys(result.input_requests or {}, await accept())))
            else:
                answers[call["id"]] = result
        return Run(answers, waiting or None)
