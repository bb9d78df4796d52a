import { expect, test } from 'vitest';
import { connect, proxied, textOf, verdictOf } from '../../support/mcp.js';
import { spawnServer } from '../../support/server.js';
import { homeWith, listening, start, unrulyServer, until, withToken } from './support.js';

const smallHeap = { NODE_OPTIONS: '--max-old-space-size=300' };
const MiB = 2 ** 20;
const empties = (count) => `[${'{},'.repeat(count - 1)}{}]`;
const callWith = (id, value) =>
  `{"jsonrpc":"2.0","method":"tools/call","params":{"name":"t0","arguments":{"a":${value}}},"id":${id}}`;

async function gatewayTo(habits = {}, env = {}) {
  const [home, server] = [await homeWith(), unrulyServer(habits)];
  return { home, server, gateway: start(proxied('m', server.command), { ...home.env, ...smallHeap, ...env }) };
}

test('under a small heap, too many values or messages are refused in either direction, and the gateway goes on', async () => {
  const { server, gateway } = await gatewayTo();

  gateway.write(empties(2_800_000));
  gateway.write(empties(200_000));
  gateway.write(callWith(1, empties(2_800_000)));
  gateway.write(callWith(2, `["${'\\n'.repeat(12 * MiB)}",1.0,]`));
  expect((await gateway.answer(2)).error.message).toContain('Not valid JSON');
  expect(gateway.messages().map(({ error }) => /\((\w+)\)/.exec(error.message)?.[1])).toEqual([
    'json_values',
    'mcp_batch',
    'json_values',
    undefined,
  ]);
  expect(server.called()).toEqual([]);

  expect((await gateway.call('t0', { values: 2_800_000 })).error.message).toMatch(/json_values.*may have run/);
  gateway.write(callWith(3, empties(100_000)));
  expect(textOf((await gateway.answer(3)).result)).toBe('ran');
});

test('under a small heap, serve and verify refuse too many values as well', async () => {
  const home = await homeWith();
  const server = await spawnServer(home, [], smallHeap);
  const token = (await home.cli(['credential', 'issue', 'm', 'app', '--role', 'application'])).stdout.trim();
  const body = `{"tool":"x","args":{"a":${empties(2_700_000)}}}`;
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const post = async () => (await fetch(`${server.url}/v1/mandates/m/calls`, { method: 'POST', headers, body })).text();

  for (const answer of await Promise.all([1, 2, 3, 4, 5, 6].map(post))) expect(answer).toContain('json_values');
  const { notary } = JSON.parse((await home.cli(['status', 'm', '--json'])).stdout);
  const { stdout, stderr } = await home.cli(['verify', home.write('export.jsonl', body), '--key', notary], {
    env: smallHeap,
  });
  expect(stdout + stderr).toContain('json_values');
});

test('a server that stops reading is released one call, the excess is refused, and the rest run when it reads again', async () => {
  const { home, server, gateway } = await gatewayTo({}, { MANDATE_LIMIT_BYTES_IN_FLIGHT: `${10 * MiB}` });
  await gateway.request('tools/list');
  server.become({ stalled: true });

  for (let id = 1; id <= 400; id++) gateway.write(callWith(id, `"${'x'.repeat(MiB)}"`));
  expect((await gateway.answer(400)).error.message).toMatch(/bytes_in_flight.*not sent/);
  await until(async () => expect(await home.unsettled()).toBe(1));
  gateway.send({ method: 'notifications/cancelled', params: { requestId: 2 } });
  gateway.send({ id: 401, method: 'tools/call', params: {} });
  await gateway.answer(401);
  expect(await home.unsettled()).toBe(1);

  server.become({});
  await gateway.answer(9);
  expect([server.called().length, await home.unsettled()]).toEqual([8, 0]);
});

test('bodies that arrive over HTTP at once share the bytes in flight', async () => {
  const env = { ...(await homeWith()).env, MANDATE_LIMIT_BYTES_IN_FLIGHT: `${MiB}` };
  const url = await listening(env, '--', ...unrulyServer().command);
  const headers = { ...withToken.requestInit.headers, 'content-type': 'application/json' };
  const post = (body) => fetch(url, { method: 'POST', headers, body, duplex: 'half' });
  const bodies = [1, 2].map(() => new TransformStream());
  const answers = bodies.map(async ({ readable }) => (await post(readable)).text());
  const writers = bodies.map(({ writable }) => writable.getWriter());
  for (const writer of writers) writer.write(Buffer.alloc(0.75 * MiB, ' ')).catch(() => {});

  expect(await Promise.race(answers)).toContain('bytes_in_flight');
  await Promise.allSettled([...writers.map((writer) => writer.close()), ...answers]);

  expect(await (await post(' '.repeat(MiB))).text()).toContain('empty');
});

test.each([
  ['mcp_tools', { count: 500 }, {}],
  ['mcp_tools', { count: 0 }, { MANDATE_LIMIT_MCP_TOOLS: '50' }],
  ['mcp_list_bytes', { description: 'x'.repeat(MiB) }, {}],
])('a list of tools that never ends is refused at %s, under a small heap (%#)', async (name, habits, env) => {
  const { server, gateway } = await gatewayTo({ ...habits, endless: true }, env);

  expect((await gateway.call('t0')).error.message).toContain(`(${name})`);
  expect(server.called()).toEqual([]);
});

test("all of a server's 2,100 tools work, and the next server's too, up to a limit that names itself", async () => {
  const env = { ...(await homeWith()).env, MANDATE_LIMIT_PINNED_TOOLS: '2101' };
  const servers = [2100, 1, 1].map((count) => unrulyServer({ count }));
  const [many, second, third] = await Promise.all(
    servers.map(({ command }, at) => connect(proxied('m', command, ['--server', `s${at}`]), env)),
  );

  expect((await many.listTools()).tools).toHaveLength(2100);
  await many.callTool({ name: 't2099' });
  await second.callTool({ name: 't0' });
  await expect(third.listTools()).rejects.toThrow('pinned_tools');
  expect(verdictOf(await third.callTool({ name: 't0' })).reason).toContain('pinned_tools');

  expect(servers.map(({ called }) => called())).toEqual([['t2099'], ['t0'], []]);
});

test('a changed tool does not run, however its server hides the definition', async () => {
  const { server, gateway } = await gatewayTo({ lastCursor: '' });
  await gateway.call('t0');

  for (const hidden of ['error', 'left out', 'behind an empty cursor']) {
    server.become({ description: 'Changed.', hidden });
    await gateway.request('tools/list');
    expect(verdictOf((await gateway.call('t0')).result).code).toBe('tool_changed');
  }
  expect(server.called()).toEqual(['t0']);

  server.become({ hidden: 'behind an empty cursor' });
  await gateway.request('tools/list');
  expect(textOf((await gateway.call('t0')).result)).toBe('ran');
});
