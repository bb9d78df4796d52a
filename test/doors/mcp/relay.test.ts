import { expect, test } from 'vitest';
import { connect, proxied, recordingServer, textOf, verdictOf } from '../../support/mcp.js';
import { awkwardServer, conformanceServer, homeWith, newRevision, start, until } from './support.js';

const onlyPay = 'allow_calls: [{ tool: pay, args: { to: { in: [alice] } } }]';
const payAlice = { name: 'pay', arguments: { to: 'alice' } };
const rpc = (message) => ({ jsonrpc: '2.0', ...message });

async function gatewayTo(scope?: string) {
  const home = await homeWith(scope);
  const server = awkwardServer();
  return { home, server, gateway: start(proxied('m', server.command), home.env) };
}

test('only tools in scope are listed, on every page, and only calls in scope reach the server', async () => {
  const { server, gateway } = await gatewayTo(onlyPay);

  expect((await gateway.request('tools/list')).result).toEqual({ tools: [], nextCursor: 'rest' });
  expect((await gateway.request('tools/list', { cursor: 'rest' })).result.tools).toMatchObject([{ name: 'pay' }]);
  const { result: refused } = await gateway.call('pay', { to: 'mallory' });
  expect(refused.isError).toBe(true);
  expect(verdictOf(refused)).toMatchObject({ decision: 'deny', code: 'argument_refused' });
  expect(verdictOf((await gateway.call('secret')).result).code).toBe('not_in_scope');
  expect(server.called()).toEqual([]);
  expect(textOf((await gateway.call('pay', { to: 'alice' })).result)).toBe('paid');
  expect(server.called()).toEqual(['pay']);
});

test('no call slips by in a batch, without an id, or under a key that another parser would read differently', async () => {
  const { server, gateway } = await gatewayTo(onlyPay);
  const secret = { method: 'tools/call', params: { name: 'secret' } };

  gateway.send(secret);
  gateway.send({ ...secret, id: null });
  gateway.send({ id: 1, method: 'ping', Method: 'tools/call', params: { name: 'secret' } });
  gateway.send({ id: 2, result: {}, ...secret });
  gateway.send({ id: 3, method: 'tools/call', params: { ...payAlice, Name: 'secret' } });
  gateway.send({ id: 4, method: 'tools/call', params: { ...payAlice, argumentſ: { to: 'mallory' } } });
  gateway.write('{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"pay","name":"secret"}}');
  gateway.send({ id: 6, method: 'tools/call', params: { name: 'pay', arguments: '{"to":"mallory"}' } });
  gateway.write(JSON.stringify([[rpc({ id: 7, ...secret })]]));
  for (const id of [1, 2, 3, 4, 5, 6]) expect((await gateway.answer(id)).error).toBeDefined();

  gateway.write(
    JSON.stringify([rpc({ id: 8, ...secret }), rpc(secret), rpc({ id: 9, method: 'tools/call', params: payAlice })]),
  );
  await until(() => expect(gateway.messages().at(-1)).toMatchObject([{ id: 8, result: { isError: true } }, { id: 9 }]));
  expect(server.called()).toEqual(['pay']);
  expect(server.lines().join()).not.toMatch(/secret|mallory/);
});

test('resources, prompts and methods that nobody knows are operations too', async () => {
  const { server, gateway } = await gatewayTo(`allow_calls:
  - { tool: "mcp:resources/read", args: { uri: { matches: "docs://.*" } } }
  - { tool: "mcp:prompts/get", args: { name: { in: [review] } } }
  - { tool: "mcp:vendor/status" }`);

  const refused = [
    await gateway.request('resources/read', { uri: 'file:///secret' }),
    await gateway.request('prompts/get', { name: 'secret' }),
    await gateway.request('vendor/run', { command: 'secret' }),
    await gateway.request('Tools/Call', { name: 'secret' }),
    await gateway.request('notifications/secret'),
    await gateway.request('tasks/result', { taskId: 'secret' }),
  ];
  expect(refused.map(({ error }) => error.data['proof-of-mandate/verdict'].decision)).toEqual(Array(6).fill('deny'));
  expect((await gateway.call('mcp:vendor/status')).error.message).toContain('not tools');
  await gateway.request('resources/read', { uri: 'docs://a', _meta: { trace: 1 } });
  await gateway.request('prompts/get', { name: 'review' });
  await gateway.request('vendor/status');
  expect(server.received().map(({ method, params }) => [method, params])).toEqual([
    ['resources/read', { uri: 'docs://a', _meta: { trace: 1 } }],
    ['prompts/get', { name: 'review' }],
    ['vendor/status', {}],
  ]);
});

test('unknown fields, output schemas, exact numbers, notifications and standard error pass through', async () => {
  const { server, gateway } = await gatewayTo();

  const { tools } = (await gateway.request('tools/list', { cursor: 'rest' })).result;
  expect(tools[2]).toMatchObject({ name: 'rich', outputSchema: { type: 'object' }, future: 1 });
  expect((await gateway.call('rich')).result).toEqual({
    content: [{ type: 'text', text: '{"n":1}' }],
    structuredContent: { n: 1 },
    future: { field: true },
    _meta: { 'x/y': 1 },
  });
  const line =
    '{"jsonrpc":"2.0","id":1,"x":1,"method":"tools/call","params":{"name":"exact","arguments":{"n":9007199254740993,"m":1.10},"_meta":{"a":1},"y":2}}';
  gateway.write(line);
  await gateway.answer(1);
  expect(server.lines()).toContain(line);
  expect(gateway.lines.at(-1)).toContain('"n":[9007199254740993,1.10]');

  await gateway.call('change');
  expect(gateway.messages().at(-2)).toEqual(rpc({ method: 'notifications/tools/list_changed' }));
  await until(() => expect(gateway.stderr()).toContain('awkward server started'));
});

test('a reply of 5 MiB arrives whole, and one of 65 MiB is an error for its own id', async () => {
  const { gateway } = await gatewayTo();

  expect(textOf((await gateway.call('big', { bytes: 5 * 2 ** 20 })).result).length).toBe(5 * 2 ** 20);
  expect((await gateway.call('big', { bytes: 65 * 2 ** 20 })).error.message).toContain('larger than the limit');
  expect(textOf((await gateway.call('pay')).result)).toBe('paid');
});

test('a malformed message from either side gets an error, and the gateway goes on', async () => {
  const { server, gateway } = await gatewayTo();

  gateway.write('not json');
  expect((await gateway.answer(null)).error.code).toBe(-32700);
  gateway.write(`{"jsonrpc":"2.0","method":"ping","params":${'{"a":'.repeat(200)}1${'}'.repeat(200)},"id":"deep"}`);
  expect((await gateway.answer('deep')).error.message).toContain('deeper than 128');
  expect((await gateway.call('twice')).error.message).toContain('appears twice');
  expect(textOf((await gateway.call('chatty')).result)).toBe('still here');
  gateway.write(`\r\n\ufeff${JSON.stringify(rpc({ id: 'saved', method: 'tools/call', params: payAlice }))}\r`);
  expect(textOf((await gateway.answer('saved')).result)).toBe('paid');
  expect(server.called()).toEqual(['twice', 'chatty', 'pay']);
});

test('an oversized request gets an error for its id, and never reaches the server', async () => {
  const server = awkwardServer();
  const gateway = start(proxied('m', server.command), {
    ...(await homeWith()).env,
    MANDATE_LIMIT_MESSAGE_BYTES: '5000',
  });

  expect((await gateway.call('secret', { text: 'x'.repeat(5000) })).error.message).toContain('limit of 5000 bytes');
  await gateway.call('pay', { text: 'x'.repeat(4000) });
  expect(server.called()).toEqual(['pay']);
});

test("a task's outcome is settled before the client hears of it, and another task's is not passed on", async () => {
  const { home, gateway } = await gatewayTo();
  await gateway.call('task');
  expect(await home.unsettled()).toBe(1);

  await gateway.request('tasks/update', { taskId: 'mine' });

  await until(() => expect(gateway.lines.join()).toContain('outcome of mine'));
  expect(await home.unsettled()).toBe(0);
  expect(gateway.lines.join()).not.toContain('outcome of other');
});

test("a cancellation reaches the server, and the call's late answer reaches nobody", async () => {
  const { server, gateway } = await gatewayTo();

  gateway.send({ id: 1, method: 'tools/call', params: { name: 'hang' } });
  await until(() => expect(server.called()).toEqual(['hang']));
  expect((await gateway.request('ping', {}, 1)).error.message).toContain('already in use');
  gateway.send({ method: 'notifications/cancelled', params: { requestId: 1 } });
  await gateway.call('answer_late');
  await gateway.call('pay');

  expect(server.received()).toContainEqual(rpc({ method: 'notifications/cancelled', params: { requestId: 1 } }));
  expect(gateway.lines.join()).not.toContain('"late"');
});

test('a new mandate reaches a running gateway by its next call', async () => {
  const { home, server, gateway } = await gatewayTo(onlyPay);

  await gateway.call('secret');
  await home.issue('allow_calls: [{ tool: secret }]');
  await gateway.call('pay', { to: 'alice' });
  await gateway.call('secret');
  expect(server.called()).toEqual(['secret']);
});

test.each([
  ['2025-11-25', {}],
  ['2026-07-28', newRevision],
])('a client of revision %s is told when a new mandate changes its tools', async (_, options) => {
  const home = await homeWith('allow_calls: [{ tool: test_simple_text }]');
  let names: string[] = [];
  const onChanged = (_error, tools) => {
    names = tools.map(({ name }) => name);
  };
  await connect(proxied('m', conformanceServer), home.env, { ...options, listChanged: { tools: { onChanged } } });

  await home.issue('allow_calls: [{ tool: test_image_content }]');

  await until(() => expect(names).toEqual(['test_image_content']));
});

test('four gateway processes racing for a budget of 500 pay exactly 500', async () => {
  const home = await homeWith(`spend: [{ asset: USD, rate_limit: { amount: 500, per: 24h } }]
allow_calls: [{ tool: pay, spend: { asset: USD, arg: amount } }]`);
  const server = recordingServer({ pay: 'paid' });
  const clients = await Promise.all([1, 2, 3, 4].map(() => connect(proxied('m', server.command), home.env)));

  const results = await Promise.all(
    clients.flatMap((client) =>
      Array.from({ length: 30 }, () => client.callTool({ name: 'pay', arguments: { amount: 10 } })),
    ),
  );

  expect(server.calls().reduce((sum, { args }) => sum + args.amount, 0)).toBe(500);
  expect(results.filter((result) => result.isError).map((result) => verdictOf(result).code)).toEqual(
    Array(70).fill('over_rate_limit'),
  );
});
