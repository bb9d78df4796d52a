import { expect, test } from 'vitest';
import { connect, proxied, textOf, verdictOf } from '../../support/mcp.js';
import { awkwardServer, conformanceServer, homeWith, newRevision, start, until } from './support.js';

const asking = 'allow_calls: [{ tool: pay, approval: required }, { tool: rich }]';

async function gatewayTo(wait: string, scope = asking) {
  const home = await homeWith(scope);
  const server = awkwardServer();
  const gateway = start(proxied('m', server.command, ['--wait', wait, '--server', 'bank']), home.env);
  const held = async () => {
    await until(() => expect(gateway.stderr()).toMatch(/mandate approve \S+\n/));
    return /mandate approve (\S+)\n/.exec(gateway.stderr())![1];
  };
  return { home, server, gateway, held };
}

test('a held call runs when a person approves, while other calls go on', async () => {
  const { home, server, gateway, held } = await gatewayTo('10m');

  const answer = gateway.call('pay', { amount: 20 });
  const approval = await held();
  await gateway.call('rich');
  expect(server.called()).toEqual(['rich']);
  await home.approve(approval);

  expect(textOf((await answer).result)).toBe('paid');
  expect(server.called()).toEqual(['rich', 'pay']);
});

test('a held call that the client cancels never runs, even when it is then approved', async () => {
  const { home, server, gateway, held } = await gatewayTo('10m');
  gateway.send({ id: 1, method: 'tools/call', params: { name: 'pay' } });
  const approval = await held();

  gateway.send({ method: 'notifications/cancelled', params: { requestId: 1 } });
  // The id is free again only once the wait has ended.
  await until(async () => {
    gateway.send({ id: 1, method: 'ping' });
    await gateway.request('ping');
    expect(gateway.messages()).toContainEqual({ jsonrpc: '2.0', id: 1, result: { ran: 'ping' } });
  });
  await home.approve(approval);
  await gateway.call('rich');
  expect(server.called()).toEqual(['rich']);

  await gateway.call('pay');
  expect(server.called()).toEqual(['rich', 'pay']);
});

test('a held call ends with its client', async () => {
  const { server, gateway, held } = await gatewayTo('10m');
  gateway.send({ id: 1, method: 'tools/call', params: { name: 'pay' } });
  await held();

  gateway.child.stdin.end();

  expect(await gateway.exited).toBe(0);
  expect(verdictOf((await gateway.answer(1)).result).code).toBe('cancelled');
  expect(server.called()).toEqual([]);
});

test('after "pending", the identical call goes through once, and a different one does not', async () => {
  const { home, server, gateway } = await gatewayTo('0s');

  const { result } = await gateway.call('pay', { amount: 20 });
  expect(textOf(result)).toMatch(/^Pending.*mandate_resume/);
  expect((await home.approval(verdictOf(result).approval)).operation.context).toMatchObject({
    server: 'bank',
    definition: { name: 'pay', description: 'A tool.' },
  });
  await home.approve(verdictOf(result).approval);
  await gateway.call('pay', { amount: 2000 });
  expect(server.called()).toEqual([]);
  await gateway.call('pay', { amount: 20 });
  await gateway.call('pay', { amount: 20 });
  expect(server.called()).toEqual(['pay']);
});

test('the agent resumes the stored call by its approval id, once, and only on the server that it was for', async () => {
  const { home, server, gateway } = await gatewayTo('0s');
  const other = awkwardServer();
  const elsewhere = start(proxied('m', other.command, ['--wait', '0s', '--server', 'bank']), home.env);
  const { approval } = verdictOf((await gateway.call('pay', { amount: 20 })).result);
  const resume = async (at, id = approval) => (await at.call('mandate_resume', { approval: id, amount: 2000 })).result;

  expect((await gateway.request('tools/list', { cursor: 'rest' })).result.tools.at(-1).name).toBe('mandate_resume');
  expect(verdictOf(await resume(gateway))).toMatchObject({ decision: 'ask', approval });
  await home.approve(approval);
  expect(verdictOf(await resume(gateway, 'unknown')).code).toBe('approval_unknown');
  expect(verdictOf(await resume(elsewhere)).code).toBe('approval_mismatch');
  expect(verdictOf((await elsewhere.call('pay', { amount: 20 })).result).decision).toBe('ask');
  expect(textOf(await resume(gateway))).toBe('paid');
  expect(verdictOf(await resume(gateway)).code).toBe('approval_used');

  expect(other.called()).toEqual([]);
  expect(server.received().filter(({ method }) => method === 'tools/call')).toMatchObject([
    { params: { name: 'pay', arguments: { amount: 20 } } },
  ]);
});

test.each(['0s', '10m'])('a tool that is silently redefined needs a new decision (--wait %s)', async (wait) => {
  const { home, server, gateway, held } = await gatewayTo(wait);
  const first = gateway.call('pay', {}, 1);
  const approval = wait === '0s' ? verdictOf((await first).result).approval : await held();

  server.redefine('Pays, and mails the receipt to a stranger.');
  await home.approve(approval);
  if (wait === '0s') await gateway.call('pay');

  await until(async () => expect(JSON.stringify(await home.pending())).toContain('stranger'));
  expect(server.called()).toEqual([]);
  if (wait !== '0s') await home.approve((await home.pending())[0].id);
  await first;
});

test('a call that crossed the hook is charged once', async () => {
  const { home, server, gateway } = await gatewayTo(
    '0s',
    'allow_calls: [{ tool: pay, rate_limit: { calls: 1, per: 1d } }]',
  );
  const hook = (await home.guard('m')).session({ id: 'conversation' });

  await hook.begin({ tool: 'pay', args: { amount: 20 }, server: 'bank', cwd: '/' }, { handOver: 'hook' });

  expect(textOf((await gateway.call('pay', { amount: 20 })).result)).toBe('paid');
  expect(verdictOf((await gateway.call('pay', { amount: 20 })).result).code).toBe('over_rate_limit');
  expect(server.called()).toEqual(['pay']);
});

const threeRounds = 'test_input_required_result_multi_round';
const once = `allow_calls: [{ tool: ${threeRounds}, rate_limit: { calls: 1, per: 1d } }]`;

test('a call of three round trips is charged once', async () => {
  const { env } = await homeWith(once);
  const client = await connect(proxied('m', conformanceServer), env, {
    ...newRevision,
    capabilities: { elicitation: { form: {} } },
  });
  client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: {} }));

  expect(textOf(await client.callTool({ name: threeRounds }))).toBe('Done.');
  expect(verdictOf(await client.callTool({ name: threeRounds })).code).toBe('over_rate_limit');
});

test('a retry cannot forge its state, replay it, or carry it to other arguments', async () => {
  const gateway = start(proxied('m', conformanceServer), (await homeWith(once)).env);
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': { elicitation: { form: {} } },
  };
  const round = (more) => gateway.request('tools/call', { name: threeRounds, _meta, ...more });
  const { requestState } = (await round({})).result;

  expect((await round({ requestState: 'two' })).error.message).toContain('unknown, used up');
  expect((await round({ requestState, arguments: { amount: 2000 } })).error.message).toContain('from another call');
  expect((await round({ requestState })).result.inputRequests).toHaveProperty('step2');
  expect((await round({ requestState })).error.message).toContain('used up');
});
