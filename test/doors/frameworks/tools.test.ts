import { AIMessage } from '@langchain/core/messages';
import { Command, MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { tool as openaiTool, RunContext, webSearchTool } from '@openai/agents';
import { tool as aiTool, generateText, streamText } from 'ai';
import { tool as langchainTool } from 'langchain';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { guardTools as guardAi } from '../../../src/exports/ai.js';
import { guardTools as guardLangchain } from '../../../src/exports/langchain.js';
import { guardTools as guardOpenai } from '../../../src/exports/openai-agents.js';
import { approve } from '../../../src/services/approvals/sign.js';
import { bank, codeOf, toAlice } from '../../core/approvals/support.js';
import { collect } from '../../support/home.js';
import { aiModel as scripted } from './drivers/ai.js';
import { transferSchema as schema } from './drivers/script.js';

const aiModel = (args) => scripted([[{ id: crypto.randomUUID(), name: 'transfer', args }]]);

const unasked = { rule: { approval: undefined } };

test('a tool that runs elsewhere is an error, never silently unguarded', async () => {
  const { session } = await bank();
  expect(() => guardAi(session, { transfer: aiTool({ inputSchema: schema }) })).toThrow(/cannot be guarded/);
  expect(() => guardOpenai(session, [webSearchTool()])).toThrow(/only function tools/);
  expect(() => guardLangchain(session, [{ name: 'transfer', schema }] as any)).toThrow(/cannot be guarded/);
});

test('AI SDK: a streaming tool still reports progress, and does not start when refused', async () => {
  const { session, record, ran } = await bank({
    rule: { approval: undefined, args: { to: 'any', amount: { max: 20 } } },
  });
  const execute = async function* (args) {
    yield 'working';
    yield record(args);
  };
  const tools = guardAi(session, { transfer: aiTool({ inputSchema: schema, execute }) });
  const parts = async (args) => {
    const all: any[] = await collect(streamText({ model: aiModel(args), tools, prompt: 'Pay' }).fullStream);
    return all.flatMap(({ output, error }) => output ?? error?.verdict.code ?? []);
  };
  expect([...new Set(await parts(toAlice))]).toEqual(['working', 'sent']);
  expect([await parts({ to: 'alice', amount: 21 }), ran]).toEqual([['argument_refused'], [toAlice]]);
});

test("AI SDK: a tool's own approval step is kept", async () => {
  const { session, record, ran } = await bank(unasked);
  const tools = guardAi(session, { transfer: aiTool({ inputSchema: schema, execute: record, needsApproval: true }) });
  const { content } = await generateText({ model: aiModel(toAlice), tools, prompt: 'Pay' });
  expect([content.at(-1)?.type, ran]).toEqual(['tool-approval-request', []]);
});

test('a call id that has run does not run again, unless the model is known to reuse ids', async () => {
  const { session, record, ran } = await bank(unasked);
  const tool = openaiTool({ name: 'transfer', description: '', parameters: schema, execute: record });
  const invoke = (options) =>
    (guardOpenai(session, [tool], options)[0] as any).invoke(new RunContext(), JSON.stringify(toAlice), {
      toolCall: { callId: 'call_0' },
    });
  expect([await invoke({}), await invoke({}), ran.length]).toEqual(['sent', 'sent', 1]);
  expect(await invoke({ uniqueCallIds: false })).toBe('sent');
});

test('LangChain: outside a graph a call that needs a person is refused, and a text tool has the argument `input`', async () => {
  const { home, principal, session, record, ran, pending } = await bank();
  const [tool] = guardLangchain(session, [langchainTool(record, { name: 'transfer', schema: z.string() })]);
  expect(await codeOf(tool.invoke('rent'))).toBe('approval_required');
  const [{ id, operation }] = await pending();
  await approve(home, id, principal);
  expect([operation.args, await tool.invoke('rent'), ran]).toEqual([{ input: 'rent' }, 'sent', ['rent']]);
});

test('LangGraph: a resume runs its whole node again, but not a call beside the paused one', async () => {
  const scope = { allow_calls: [{ tool: 'transfer', approval: 'required' }, { tool: 'tip' }] };
  const { home, principal, session, record, ran, pending } = await bank({ scope });
  const tools = guardLangchain(
    session,
    ['tip', 'transfer'].map((name) => langchainTool(() => record(name), { name, schema })),
  );
  const graph = new StateGraph(MessagesAnnotation)
    .addNode('tools', new ToolNode(tools))
    .addEdge(START, 'tools')
    .compile({ checkpointer: new MemorySaver() });
  const thread = { configurable: { thread_id: 'one' } };
  await graph.invoke(
    {
      messages: [
        new AIMessage({ content: '', tool_calls: tools.map(({ name }) => ({ name, id: name, args: toAlice })) }),
      ],
    },
    thread,
  );
  await graph.invoke(new Command({ resume: true }), thread);
  await approve(home, (await pending())[0].id, principal);
  await graph.invoke(new Command({ resume: true }), thread);
  expect(ran).toEqual(['tip', 'transfer']);
});

test('a tool gets a copy that it may change, with the dates, big integers and classes that its schema made', async () => {
  const { session, record, ran } = await bank(unasked);
  class Payee {
    constructor(readonly name: string) {}
  }
  const inputSchema = z.object({
    on: z.string().transform((day) => new Date(day)),
    wei: z.string().transform(BigInt),
    to: z.string().transform((name) => new Payee(name)),
  });
  const execute = (args) => record(Object.assign(args, { seen: true }));
  const tools = guardAi(session, { transfer: aiTool({ inputSchema, execute }) });
  await generateText({
    model: aiModel({ on: '2030-01-31', wei: '9007199254740993', to: 'alice' }),
    tools,
    prompt: 'Pay',
  });
  expect(ran).toStrictEqual([
    { to: new Payee('alice'), on: new Date('2030-01-31'), wei: 9007199254740993n, seen: true },
  ]);
});
