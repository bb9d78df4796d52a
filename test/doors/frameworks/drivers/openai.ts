import { Agent, Runner, RunState, tool, Usage } from '@openai/agents';
import { guardTools } from '../../../../src/exports/openai-agents.js';
import { type AgentSpec, described, nextCalls, type Run, type Setup, textOf } from './script.js';

function modelOf(spec: AgentSpec, heard): any {
  const outputFor = ({ input }) => {
    const results = [input].flat().filter(({ type }) => type === 'function_call_result');
    const answers = results.map(({ callId, output }): any => [callId, output.text ?? output]);
    const calls = nextCalls(spec, answers, heard).map((call) => ({
      type: 'function_call',
      callId: call.id,
      name: call.name,
      arguments: textOf(call),
    }));
    const content = [{ type: 'output_text', text: 'Done' }];
    return calls.length > 0 ? calls : [{ type: 'message', role: 'assistant', status: 'completed', content }];
  };
  return {
    getResponse: async (request) => ({ usage: new Usage(), output: outputFor(request) }),
    async *getStreamedResponse(request) {
      const usage = { inputTokens: 1, outputTokens: 1, totalTokens: 2 };
      yield { type: 'response_done', response: { id: 'response', usage, output: outputFor(request) } };
    },
  };
}

export async function openaiAgents(setup: Setup, saved?: string): Promise<Run> {
  const { session, options, signal } = setup;
  const heard = {};
  const agentOf = (name: string, spec: AgentSpec) => {
    const plain = spec.tools.map((each) => {
      const { name, execute, agent, more } = each;
      if (agent) return agentOf(name, agent).asTool({ toolName: name, ...more });
      const { description, schema: parameters } = described(each);
      return tool({ name, description, parameters, execute, needsApproval: !session, ...more });
    });
    const tools = session ? guardTools(session, plain, options) : plain;
    const handoffs = spec.second ? [agentOf('second', spec.second)] : [];
    return new Agent({ name, model: modelOf(spec, heard), tools, handoffs });
  };
  const agent = agentOf('first', setup);
  const state = saved ? await RunState.fromString(agent, saved) : undefined;
  for (const interruption of state?.getInterruptions() ?? []) state?.approve(interruption);
  const runner = new Runner({ tracingDisabled: true });
  const result: any = await runner.run(agent, state ?? 'Pay the invoice', { signal, stream: setup.stream as any });
  if (setup.stream) for await (const _ of result);
  return { paused: result.interruptions.length > 0, saved: result.state.toString(), heard };
}
