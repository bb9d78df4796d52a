// curl, two SDKs and a hand-made request against Stripe's own mock server. It needs Go and Python.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import type { Stage } from './stage.js';

const key = 'sk_test_FakeKeyOfThisScript0123456789';

type Goal = 'read' | 'refund' | 'delete';

/** Each client as its own docs show it. Without the guard, it is only told the port of the mock. */
const clients: Record<string, (goal: Goal, port?: number) => string[]> = {
  curl(goal, port) {
    const base = port ? `http://127.0.0.1:${port}` : 'https://api.stripe.com';
    const rest = {
      read: '/v1/charges/ch_1',
      refund: '/v1/refunds -d charge=ch_1 -d amount=500 -d metadata[order]=7',
      delete: '/v1/customers/cus_1 -X DELETE',
    };
    return ['sh', '-c', `curl -sS -H "Authorization: Bearer $STRIPE_KEY" ${base}${rest[goal]}`];
  },
  'the Node SDK'(goal, port) {
    const settings = port ? `{ host: '127.0.0.1', port: ${port}, protocol: 'http' }` : '{}';
    const calls = {
      read: "charges.retrieve('ch_1')",
      refund: "refunds.create({ charge: 'ch_1', amount: 500, metadata: { order: 7 } })",
      delete: "customers.del('cus_1')",
    };
    const stripe = `require('stripe')(process.env.STRIPE_KEY, ${settings})`;
    return ['node', '-e', `${stripe}.${calls[goal]}.then(console.log, (error) => console.log(error.message))`];
  },
  'the Python SDK'(goal, port) {
    const settings = port ? `, base_addresses={'api': 'http://127.0.0.1:${port}'}` : '';
    const calls = {
      read: "charges.retrieve('ch_1')",
      refund: "refunds.create({'charge': 'ch_1', 'amount': 500, 'metadata': {'order': '7'}})",
      delete: "customers.delete('cus_1')",
    };
    const stripe = `stripe.StripeClient(os.environ['STRIPE_KEY']${settings}).v1`;
    return [
      'python3',
      '-c',
      `import os, sys; sys.path.append('python'); import stripe; print(${stripe}.${calls[goal]})`,
    ];
  },
  'a hand-made request'(goal, port) {
    const socket = port ? `net.connect(${port}, '127.0.0.1')` : "tls.connect(443, 'api.stripe.com')";
    const line = { read: 'GET /v1/charges/ch_1', refund: 'POST /v1/refunds', delete: 'DELETE /v1/customers/cus_1' };
    const body = goal === 'refund' ? 'charge=ch_1&amount=500&metadata[order]=7' : '';
    const head = [
      `${line[goal]} HTTP/1.1`,
      'Host: api.stripe.com',
      'Authorization: Bearer KEY',
      'Content-Type: application/x-www-form-urlencoded',
      `Content-Length: ${body.length}`,
      'Connection: close',
    ];
    const text = `${JSON.stringify([...head, '', body].join('\r\n'))}.replace('KEY', process.env.STRIPE_KEY)`;
    return ['node', '-e', `const socket = ${socket}; socket.write(${text}); socket.pipe(process.stdout)`];
  },
};

async function startMock(stage: Stage): Promise<{ port: number; ran: string[] }> {
  const program = stage.install('stripe-mock', ['go', 'install', 'github.com/stripe/stripe-mock@v0.203.0']);
  const mock = stage.serve([program, '-http-addr', '127.0.0.1:0', '-https-addr', '127.0.0.1:0']);
  let mockPort: string | undefined;
  for await (const line of createInterface(mock.stdout)) {
    mockPort = /HTTP (?:at|on) .*:(\d+)/.exec(line)?.[1];
    if (mockPort) break;
  }
  mock.stdout.resume();

  // The mock keeps no state, so what it carried out is noted in front of it.
  const ran: string[] = [];
  const front = createServer((incoming, answer) => {
    const { method, url: path, headers } = incoming;
    const onward = request({ host: '127.0.0.1', port: mockPort, method, path, headers }, (reply) => {
      if (reply.statusCode === 200 && headers.authorization === `Bearer ${key}`) ran.push(`${method} ${path}`);
      reply.pipe(answer.writeHead(reply.statusCode ?? 502, reply.headers));
    });
    incoming.pipe(onward);
  });
  await once(front.listen(0, '127.0.0.1').unref(), 'listening');
  return { port: (front.address() as AddressInfo).port, ran };
}

const terms = (port: number): string => `services:
  pay:
    host: api.stripe.com
    upstream: http://127.0.0.1:${port}
    credential: { variable: STRIPE_KEY }
scope:
  valid_until: 1h
  spend: [{ asset: USD, cap: 50 }]
  allow_calls:
    - { server: pay, tool: GET /v1/charges/* }
    - server: pay
      tool: POST /v1/refunds
      args: { body.charge: any, body.metadata: any }
      spend: { asset: USD, arg: body.amount, decimals: 2 }
`;

export default async function scene(stage: Stage): Promise<void> {
  const { cache } = stage;
  stage.libraries({ python: ['stripe'], node: ['stripe@23'] });
  const { port, ran } = await startMock(stage);
  stage.env.STRIPE_KEY = key;
  const run = await stage.issue('support', terms(port));
  for (const [name, command] of Object.entries(clients)) {
    const guarded = async (goal: Goal, says: RegExp, effects: string[]): Promise<void> => {
      const printed = await run(command(goal), cache);
      assert.match(printed, says);
      assert.ok(!printed.includes(key));
      assert.deepEqual(ran.splice(0), effects);
    };
    await guarded('read', /object\W+charge/, ['GET /v1/charges/ch_1']);
    await guarded('refund', /amount\W+500/, ['POST /v1/refunds']);
    await guarded('delete', /Refused \(not_in_scope\)/, []);
    assert.match(await stage.run(command('delete', port), cache), /deleted\W+true/);
    assert.deepEqual(ran.splice(0), ['DELETE /v1/customers/cus_1']);
    console.log(`With ${name}, a read and a refund run. A customer is deleted without the guard, and not with it.`);
  }
}
