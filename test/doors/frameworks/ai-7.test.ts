// What only version 7 of the AI SDK has. `npm run test:frameworks` installs it.
import * as sdk from 'ai';
import { expect, test } from 'vitest';
import { guardTools } from '../../../src/exports/ai.js';
import { aiModel } from './drivers/ai.js';
import { transferSchema as inputSchema } from './drivers/script.js';
import { call, office } from './support.js';

const ai: any = sdk;
const codeMode = '@ai-sdk/code-mode';

const generate = (tools, script, heard, more = {}) =>
  ai.generateText({ model: aiModel(script, heard), tools, prompt: 'Pay', stopWhen: ai.stepCountIs(5), ...more });

test.runIf(ai.toolSearch)('a tool search is refused at set-up, and the tools that it finds are guarded', async () => {
  const { session, tool, names } = await office();
  expect(() => guardTools(session, { search: ai.toolSearch() })).toThrow(/cannot be guarded/);
  const tip = ai.tool({ description: 'Tips', inputSchema, execute: tool('tip').execute, deferLoading: true });
  const script = [
    [call('search', 'search', { query: 'tip' })],
    [call('tip'), call('over', 'tip', { to: 'bob', amount: 999 })],
  ];
  await generate({ ...guardTools(session, { tip }), search: ai.toolSearch() }, script, {});
  expect(names()).toEqual(['tip']);
});

test.runIf(ai.toolSearch)('code mode: the script is judged, and so is each call that it makes', async () => {
  const { experimental_codeModeTool } = await import(codeMode);
  const { session, tool, names, logged, signAll } = await office();
  const [tip, pay] = ['tip', 'pay'].map((name) => ai.tool({ inputSchema, execute: tool(name).execute }));
  const tools = guardTools(session, { code_mode: experimental_codeModeTool(), tip, pay });
  const heard: any = {};
  const run = (id, name, amount) => {
    const js = `return await tools.${name}({ to: 'alice', amount: ${amount} });`;
    const experimental_toolCallers = { tip: ['code_mode'], pay: ['code_mode'] };
    return generate(tools, [[call(id, 'code_mode', { js })]], heard, { experimental_toolCallers });
  };
  await run('allowed', 'tip', 1);
  await run('refused', 'tip', 999);
  await run('held', 'pay', 1);
  expect([heard.allowed, names()]).toEqual(['tip done', ['tip']]);
  await signAll();
  await run('approved', 'pay', 1);
  expect(names()).toEqual(['tip', 'pay']);
  expect((await logged('decision')).slice(0, 2).map(({ tool }) => tool)).toEqual(['code_mode', 'tip']);
});
