import { Agent, tool as functionTool, Runner, setTraceProcessors, setTracingDisabled } from '@openai/agents';
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { NotDispatched } from '../../../src/core/operation/errors.js';
import { guardTools } from '../../../src/exports/openai-agents.js';
import { openaiAgents } from './drivers/openai.js';
import { transferSchema } from './drivers/script.js';
import { call, office } from './support.js';

/** The mock is an SDK that has changed: it parses a tool's input again, whatever it is handed. */
const sdk = vi.hoisted(() => ({ hasChanged: false }));
vi.mock('@openai/agents-core/utils/internal', async (original) => {
  const real: any = await original();
  const setFunctionToolPreparedInput = (...given) => sdk.hasChanged || real.setFunctionToolPreparedInput(...given);
  return { ...real, setFunctionToolPreparedInput };
});

const task = { input: 'Pay alice' };

// Tracing is on, so that a tool runs inside a span, and nothing is exported.
setTraceProcessors([]);
setTracingDisabled(false);

async function traced(session, tool, args = {}) {
  const model = new ScriptedModel([[functionCall(tool.name, args, { callId: 'one' })], [assistantMessage('Done')]]);
  const agent = new Agent({ name: 'first', model, tools: guardTools(session, [tool]) });
  return new Runner().run(agent, 'Go');
}

test("a sub-agent's pause is kept when its output is rewritten", async () => {
  const { finish, tool, names } = await office();
  const agent = { tools: [tool('pay')], script: [[call('pay')]] };
  const more = { customOutputExtractor: ({ interruptions }) => `${interruptions.length} waiting` };
  const spec = { tools: [{ name: 'helper', agent, more }], script: [[call('helper', 'helper', task)]] };
  expect([(await finish(openaiAgents, spec)).heard.helper, names()]).toEqual(['0 waiting', ['pay']]);
});

test('a sub-agent that needs approval itself is asked for once', async () => {
  const allow_calls = ['helper', 'pay'].map((tool) => ({ tool, approval: 'required' }));
  const { finish, tool, names } = await office({}, { allow_calls, spend: undefined });
  const agent = { tools: [tool('pay')], script: [[call('pay')]] };
  const spec = { tools: [{ name: 'helper', agent }], script: [[call('helper', 'helper', task)]] };
  expect([(await finish(openaiAgents, spec)).pauses, names()]).toEqual([2, ['pay']]);
});

test("a tool's own approval policy sees what its schema made", async () => {
  const { setUp, tool, names } = await office();
  const more = { needsApproval: async (_, { env }) => env === 'prod' };
  const tools = [tool('deploy', { schema: z.object({ env: z.string().default('prod') }), more })];
  const paused = async (args) => (await openaiAgents(setUp({ tools, script: [[call('one', 'deploy', args)]] }))).paused;
  expect([await paused({}), names(), await paused({ env: 'test' }), names()]).toEqual([true, [], false, ['deploy']]);
});

test("a failure is logged as one, and the model reads the tool's own words for it", async () => {
  const { session, logged } = await office();
  const execute = () => Promise.reject(new Error('Full'));
  const errorFunction = (_, error) => `Sorry: ${error.message}`;
  const book = functionTool({ name: 'book', description: '', parameters: z.object({}), execute, errorFunction });
  expect(JSON.stringify((await traced(session, book)).history)).toContain('Sorry: Full');
  expect((await logged('outcome')).map(({ status }) => status)).toEqual(['failed']);
});

test('a wrapped tool, whose defaults the guard cannot see, runs only on what was judged', async () => {
  const { guard, tool, effects } = await office();
  const parameters = z.object({ env: z.string().default('prod') });
  const inner = functionTool({ name: 'deploy', description: '', parameters, execute: tool('deploy').execute });
  const wrapped = { ...inner, invoke: (context, text, details) => inner.invoke(context, text, details) };
  await expect(traced(guard.session(), wrapped)).rejects.toThrow("out of the guard's sight");
  await traced(guard.session(), wrapped, { env: 'test' });
  expect(effects).toEqual([{ name: 'deploy', env: 'test' }]);
});

test('an SDK that does not give a tool the checked input is refused at set-up', async () => {
  const { session } = await office();
  const book = functionTool({ name: 'book', description: '', parameters: z.object({}), execute() {} });
  sdk.hasChanged = true;
  expect(() => guardTools(session, [book])).toThrow('Install version 0.20');
  sdk.hasChanged = false;
  expect(guardTools(session, [book])).toHaveLength(1);
});

test('a wrapper that acts stays charged, though the tool inside it never left', async () => {
  const { session, tool, names, used, logged } = await office();
  const execute = () => Promise.reject(new NotDispatched('No route'));
  const inner = functionTool({ name: 'tip', description: '', parameters: transferSchema, execute });
  const invoke = async (context, text, details) =>
    (await tool('tip').execute({})) && inner.invoke(context, text, details);
  await traced(session, { ...inner, invoke }, call('tip').args);
  expect([names(), await used(), await logged('outcome')]).toMatchObject([['tip'], '20', [{ status: 'failed' }]]);
});
