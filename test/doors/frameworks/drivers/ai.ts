import { generateText, stepCountIs, streamText, tool } from 'ai';
import { convertArrayToReadableStream, MockLanguageModelV3 } from 'ai/test';
import { guardTools } from '../../../../src/exports/ai.js';
import { type AgentSpec, described, nextCalls, type Run, type Setup, taskSchema, textOf } from './script.js';

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

export function aiModel(script: AgentSpec['script'], heard = {}) {
  const step = ({ prompt }): any => {
    const parts = prompt.flatMap(({ role, content }) => (role === 'tool' ? content : []));
    const answers = parts.flatMap(({ toolCallId, output }) => (output ? [[toolCallId, output.value]] : []));
    const content = nextCalls({ tools: [], script }, answers, heard).map((call) => ({
      type: 'tool-call',
      toolCallId: call.id,
      toolName: call.name,
      input: textOf(call),
    }));
    return { content, finishReason: { unified: content.length > 0 ? 'tool-calls' : 'stop' }, usage, warnings: [] };
  };
  return new MockLanguageModelV3({
    doGenerate: async (call) => step(call),
    doStream: async (call) => {
      const { content, finishReason } = step(call);
      return { stream: convertArrayToReadableStream([...content, { type: 'finish', finishReason, usage }]) };
    },
  });
}

export async function aiSdk(setup: Setup, saved?: string, heard = {}): Promise<Run> {
  const { session, options, second, signal: abortSignal } = setup;
  // This SDK cannot pause a sub-agent, so there a call is held in place.
  const nested = (agent) => async () => {
    await aiSdk({ ...agent, session, options: { ...options, pause: false, wait: 60_000 } }, undefined, heard);
    return 'Done';
  };
  // Nor has it hand-offs: a step changes which tools are active.
  const handOff = second ? [{ name: 'transfer_to_second', schema: taskSchema, execute: () => 'Over' }] : [];
  const specs: AgentSpec['tools'] = [...setup.tools, ...handOff, ...(second?.tools ?? [])];
  const plain = Object.fromEntries(
    specs.map((spec) => {
      const { description, schema: inputSchema } = described(spec);
      const execute = spec.agent ? nested(spec.agent) : spec.execute;
      return [spec.name, tool({ description, inputSchema, execute, needsApproval: !session, ...spec.more })];
    }),
  );
  const prepareStep = ({ messages }) =>
    second && JSON.stringify(messages).includes('transfer_to_second')
      ? { activeTools: second.tools.map(({ name }) => name) }
      : undefined;
  const messages = saved ? JSON.parse(saved) : [{ role: 'user', content: 'Pay the invoice' }];
  const result: any = await (setup.stream ? streamText : generateText)({
    model: aiModel([...setup.script, ...(second?.script ?? [])], heard),
    tools: session ? guardTools(session, plain, options) : plain,
    ...{ messages, prepareStep, abortSignal, stopWhen: stepCountIs(9) },
  });
  // Version 7 has the first; version 6 the second.
  const added = (await result.responseMessages) ?? (await result.response).messages;
  const content = added
    .flatMap((message) => message.content)
    .filter(({ type }) => type === 'tool-approval-request')
    .map(({ approvalId }) => ({ type: 'tool-approval-response', approvalId, approved: true }));
  const state = [...messages, ...added, { role: 'tool', content }];
  return { paused: content.length > 0, saved: JSON.stringify(state), heard };
}
