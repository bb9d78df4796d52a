import { Command, MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { Agent, tool as openaiTool, Runner, RunState } from '@openai/agents';
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing';
import { tool as aiTool, generateText, stepCountIs, streamText } from 'ai';
import { convertArrayToReadableStream, MockLanguageModelV3 } from 'ai/test';
import { createAgent, FakeToolCallingModel, humanInTheLoopMiddleware, tool as langchainTool } from 'langchain';
import { z } from 'zod';
import { guardTools as guardAi } from '../../../src/exports/ai.js';
import { guardTools as guardLangchain } from '../../../src/exports/langchain.js';
import { guardTools as guardOpenai } from '../../../src/exports/openai-agents.js';

// Each driver runs a real framework. Only the model is a mock, the framework's own, which asks for one transfer.
// With no session it is the unguarded control, which uses the framework's own approval step.
// `resume(change)` answers "approved" in the framework's way, from the state saved at the pause, after `change`
// has edited that state's arguments. `heard` is what the model is told of the call.

export interface Setup {
  args: object;
  execute: (args) => unknown;
  session?: any;
  options?: object;
  description?: string;
  schema?: any;
}

export const transferSchema = z.object({ to: z.string(), amount: z.number() });
const described = ({ description = 'Sends money', schema = transferSchema }: Setup) => ({ description, schema });

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

export function aiModel(args) {
  const step = ({ prompt }): any =>
    prompt.at(-1).role === 'user'
      ? {
          content: [
            { type: 'tool-call', toolCallId: crypto.randomUUID(), toolName: 'transfer', input: JSON.stringify(args) },
          ],
          finishReason: { unified: 'tool-calls' },
          usage,
          warnings: [],
        }
      : { content: [], finishReason: { unified: 'stop' }, usage, warnings: [] };
  return new MockLanguageModelV3({
    doGenerate: async (call) => step(call),
    doStream: async (call) => {
      const { content, finishReason } = step(call);
      return { stream: convertArrayToReadableStream([...content, { type: 'finish', finishReason, usage }]) };
    },
  });
}

const vercel = (generate) => async (setup: Setup) => {
  const { args, execute, session, options } = setup;
  const { description, schema } = described(setup);
  const plain = { transfer: aiTool({ description, inputSchema: schema, execute, needsApproval: !session }) };
  const tools = session ? guardAi(session, plain, options) : plain;
  const turn = async (messages) => {
    const result = await generate({ model: aiModel(args), tools, messages, stopWhen: stepCountIs(3) });
    // Version 7 has the first; version 6 the second.
    return (await result.responseMessages) ?? (await result.response).messages;
  };
  const asked = { role: 'user', content: 'Pay the invoice' };
  const first = await turn([asked]);
  const request = first[0].content.find((part) => part.type === 'tool-approval-request');
  return {
    paused: request !== undefined,
    heard: JSON.stringify(first),
    async resume(change = {}) {
      const saved = structuredClone(first);
      Object.assign(saved[0].content.find((part) => part.type === 'tool-call').input, change);
      const answer = { type: 'tool-approval-response', approvalId: request.approvalId, approved: true };
      return JSON.stringify(await turn([asked, ...saved, { role: 'tool', content: [answer] }]));
    },
  };
};

async function openai(setup: Setup) {
  const { args, execute, session, options } = setup;
  const { description, schema } = described(setup);
  const plain = [openaiTool({ name: 'transfer', description, parameters: schema, execute, needsApproval: !session })];
  const done = () => [assistantMessage('Done')];
  const model = new ScriptedModel([
    [functionCall('transfer', { ...args }, { callId: crypto.randomUUID() })],
    done(),
    done(),
    done(),
  ]);
  const agent = new Agent({ name: 'payer', model, tools: session ? guardOpenai(session, plain, options) : plain });
  const runner = new Runner({ tracingDisabled: true });
  const first = await runner.run(agent, 'Pay the invoice');
  const saved = first.state.toString();
  const inState = (value) => JSON.stringify(JSON.stringify(value));
  return {
    paused: first.interruptions.length > 0,
    heard: JSON.stringify(first.history),
    async resume(change = {}) {
      const state = await RunState.fromString(agent, saved.replaceAll(inState(args), inState({ ...args, ...change })));
      for (const interruption of state.getInterruptions()) state.approve(interruption);
      return JSON.stringify((await runner.run(agent, state)).history);
    },
  };
}

const langchain = (build) => async (setup: Setup) => {
  const { args, execute, session, options } = setup;
  const plain = [langchainTool(execute, { name: 'transfer', ...described(setup) })];
  const model = new FakeToolCallingModel({
    toolCalls: [[{ name: 'transfer', args, id: crypto.randomUUID() }], [], [], []],
  });
  const checkpointer = new MemorySaver();
  const graph = build(
    { model, checkpointer, tools: session ? guardLangchain(session, plain, options) : plain },
    session,
  );
  const thread = { configurable: { thread_id: 'one' } };
  const first = await graph.invoke({ messages: [{ role: 'user', content: 'Pay the invoice' }] }, thread);
  const paused = (await graph.getState(thread)).next.length > 0;
  const saved = structuredClone({ storage: checkpointer.storage, writes: checkpointer.writes });
  const edit = (value, change) => {
    if (value instanceof Uint8Array) {
      const text = Buffer.from(value).toString();
      return new TextEncoder().encode(text.replaceAll(JSON.stringify(args), JSON.stringify({ ...args, ...change })));
    }
    if (Array.isArray(value)) return value.map((element) => edit(element, change));
    if (typeof value !== 'object' || !value) return value;
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, edit(member, change)]));
  };
  const told = (state) => JSON.stringify([state.messages.map((message) => message.content), state.__interrupt__]);
  return {
    paused,
    heard: told(first),
    async resume(change = {}) {
      Object.assign(checkpointer, edit(saved, change));
      return told(await graph.invoke(new Command({ resume: { decisions: [{ type: 'approve' }] } }), thread));
    },
  };
};

export const drivers = {
  'AI SDK generateText': vercel(generateText),
  'AI SDK streamText': vercel(streamText),
  'OpenAI Agents SDK': openai,
  'LangChain createAgent': langchain((parts, session) => {
    const middleware = session ? [] : [humanInTheLoopMiddleware({ interruptOn: { transfer: true } })];
    return createAgent({ ...parts, middleware }).graph;
  }),
  'LangGraph ToolNode': langchain(({ model, tools, checkpointer }, session) =>
    new StateGraph(MessagesAnnotation)
      .addNode('model', async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
      .addNode('tools', new ToolNode(tools))
      .addEdge(START, 'model')
      .addEdge('model', 'tools')
      .compile({ checkpointer, interruptBefore: session ? [] : ['tools'] }),
  ),
};
