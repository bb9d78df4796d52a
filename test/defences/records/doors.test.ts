import { expect, test } from 'vitest';
import { brokered } from '../../support/broker.js';
import { scratchHome } from '../../support/home.js';
import { connect, proxied, recordingServer, verdictOf } from '../../support/mcp.js';
import { mandateWith, refundRule, usd } from './support.js';

const order = { id: 'o1', customer: 'ann', total: 25 };
const refund = (amount: number, id = 'o1') => ({ order: id, customer: 'ann', amount });
const total = { by: 'order', at_most: 'order.total' };

test("a gateway holds refunds to the order, and to the customer in its own facts and not the agent's", async () => {
  const { issue, path, cli } = await scratchHome();
  const args = { ...refundRule.args, customer: { same_as: ['order.customer', 'facts.customer'] } };
  await issue(mandateWith({ ...refundRule, args, other_args: 'allow', total }));
  const server = recordingServer({ get_order: JSON.stringify(order), refund: 'done' });
  const gateway = async (customer: string) => {
    const options = ['--facts', JSON.stringify({ customer })];
    const client = await connect(proxied('shop', server.command, options), { MANDATE_HOME: path });
    return async (name: string, given: object) => {
      const result = await client.callTool({ name, arguments: { ...given } });
      return result.isError ? verdictOf(result).code : 'ran';
    };
  };
  const [ann, bob, bad] = await Promise.all([
    gateway('ann'),
    gateway('bob'),
    cli(['proxy', 'shop', '--facts', 'customer=ann', '--', ...server.command]),
  ]);
  expect([
    await ann('refund', refund(5)),
    await ann('get_order', {}),
    await bob('refund', { ...refund(5), facts: { customer: 'ann' } }),
    await ann('refund', refund(20)),
    await ann('refund', refund(6)),
  ]).toEqual(['record_missing', 'ran', 'record_mismatch', 'ran', 'record_used']);
  expect(server.calls().filter(({ tool }) => tool === 'refund')).toEqual([{ tool: 'refund', args: refund(20) }]);
  expect(bad).toMatchObject({ code: 2, stderr: expect.stringContaining('--facts takes JSON') });
});

test("a host's hook takes an MCP tool's result as a look-up", async () => {
  const { issue, cli, folder } = await scratchHome();
  await issue(mandateWith({ ...refundRule, total }));
  const hook = async (event: string, tool: string, tool_input: object, more = {}) => {
    const given = { hook_event_name: event, session_id: 's', cwd: folder, tool_name: `mcp__shop__${tool}`, tool_input };
    const { stdout, stderr } = await cli(['hook', 'claude-code', 'shop'], {
      input: JSON.stringify({ ...given, ...more }),
    });
    return stdout + stderr;
  };
  await hook('PreToolUse', 'get_order', {});
  await hook('PostToolUse', 'get_order', {}, { tool_response: [{ type: 'text', text: JSON.stringify(order) }] });
  expect(await hook('PreToolUse', 'refund', refund(20))).not.toMatch(/deny|refus|mandate:/i);
  expect(await hook('PreToolUse', 'refund', refund(6))).toMatch(/deny.*brings the total/s);
});

test("the broker takes a service's answer as a look-up, unless it is an error", async () => {
  const rule = {
    server: 'api',
    tool: 'POST /refunds',
    after: { tool: 'GET /orders/*', as: 'order' },
    args: { 'body.order': { same_as: 'order.id' } },
    spend: { ...usd, arg: 'body.amount' },
    total: { by: 'body.order', at_most: 'order.total' },
  };
  const allow_calls = [{ server: 'api', tool: 'GET /orders/*' }, rule];
  const api = await brokered(
    { spend: [{ asset: 'USD', cap: 100 }], allow_calls },
    {
      answer({ url }, response) {
        response.statusCode = url.endsWith('o2') ? 404 : 200;
        response.end(JSON.stringify({ ...order, id: url.split('/').at(-1) }));
      },
    },
  );
  for (const id of ['o1', 'o2']) await api.send(`GET /orders/${id}`);
  const post = async (sending: object) => (await api.send('POST /refunds', sending)).verdict?.code;
  expect([
    await post({ json: { order: 'o2', amount: 5 } }),
    await post({ json: { order: 'o1', amount: 10 } }),
    await post({ form: 'order=o1&amount=10' }),
    await post({ form: 'order=o1&amount=6' }),
  ]).toEqual(['record_missing', undefined, undefined, 'record_used']);
  expect(api.seen.filter(({ method }) => method === 'POST')).toHaveLength(2);
});
