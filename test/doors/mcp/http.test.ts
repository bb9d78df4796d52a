import { readFileSync, statSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { McpServer } from '@modelcontextprotocol/server';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { connect, textOf, verdictOf } from '../../support/mcp.js';
import { serveOverHttp } from './servers/http.mjs';
import {
  awkwardServer,
  conformanceServer,
  connectHttp,
  gatewayCommand,
  homeWith,
  listening,
  newRevision,
  start,
  until,
} from './support.js';

const budget = `spend: [{ asset: USD, rate_limit: { amount: 20, per: 1d } }]
allow_calls: [{ tool: pay, spend: { asset: USD, arg: amount } }]`;
const pay = (to, amount = 1) => ({ name: 'pay', arguments: { to, amount } });

async function bank(options = {}, paid: string[] = []) {
  const makeServer = () => {
    const server = new McpServer({ name: 'bank', version: '1' });
    const inputSchema = z.object({ to: z.string().meta({ 'x-mcp-header': 'To' }), amount: z.number() });
    server.registerTool('pay', { inputSchema }, async ({ to }) => {
      paid.push(to);
      if (to === 'slow') await new Promise(() => {});
      return { content: [{ type: 'text', text: to === 'huge' ? 'x'.repeat(65 * 2 ** 20) : `paid ${to}` }] };
    });
    return server;
  };
  const http = await serveOverHttp(makeServer, options);
  onTestFinished(http.close);
  return { ...http, paid };
}

describe.each([
  ['2025-11-25', {}],
  ['2026-07-28', newRevision],
])('under revision %s', (revision, options) => {
  test("HTTP on both sides is guarded, and the server gets the gateway's credentials and none of the client's", async () => {
    const { env } = await homeWith(budget);
    const headers: string[] = [];
    const server = await bank({ intercept: (seen) => void headers.push(JSON.stringify([...seen.headers])) });
    const url = await listening({ ...env, KEY: 'fake-key' }, '--url', server.url, '--header', 'X-Api-Key: ${KEY}');
    const requestInit = { headers: { authorization: 'Bearer fake-client-token', cookie: 'fake-client-cookie' } };
    const client = await connectHttp(url, options, { requestInit });
    await client.listTools();

    expect(client.getNegotiatedProtocolVersion()).toBe(revision);
    expect(textOf(await client.callTool(pay('zoë', 20)))).toBe('paid zoë');
    expect(verdictOf(await client.callTool(pay('bob'))).code).toBe('over_rate_limit');
    expect(server.paid).toEqual(['zoë']);
    expect(headers.join()).not.toContain('fake-client');
    expect(headers.filter((sent) => !sent.includes('fake-key'))).toEqual([]);
  });

  test('two HTTP clients with the same ids each get their own progress and answer from a stdio server', async () => {
    const url = await listening((await homeWith()).env, '--', ...conformanceServer);
    const clients = await Promise.all([connectHttp(url, options), connectHttp(url, options)]);

    const progress = await Promise.all(
      clients.map(async (client) => {
        const steps: number[] = [];
        await client.callTool({ name: 'test_tool_with_progress' }, { onprogress: (step) => steps.push(step.progress) });
        return steps.join();
      }),
    );

    expect(progress).toEqual(['0,50,100', '0,50,100']);
  });
});

test('after an HTTP server restarts, later calls work and the call that it had is not sent again', async () => {
  const first = await bank();
  const client = await connect(gatewayCommand('--url', first.url), (await homeWith(budget)).env);
  const interrupted = client.callTool(pay('slow')).catch((error) => error.message);
  await until(() => expect(first.paid).toEqual(['slow']));

  await first.close();
  expect(await interrupted).toContain('will not send it again');
  await bank({ port: first.port }, first.paid);

  expect(textOf(await client.callTool(pay('alice')))).toBe('paid alice');
  expect(first.paid).toEqual(['slow', 'alice']);
});

test('a call that meets 404 for its session is not sent again, and the next one works', async () => {
  let posted = 0;
  const server = await bank({
    async intercept(seen) {
      if ((await seen.text()).includes('"lost"')) posted++;
    },
  });
  const client = await connect(gatewayCommand('--url', server.url), (await homeWith(budget)).env);
  await client.callTool(pay('alice'));

  server.sessions.clear();
  await expect(client.callTool(pay('lost'))).rejects.toThrow('had restarted');
  await client.callTool(pay('bob'));
  server.sessions.clear();

  expect((await client.listTools()).tools).toHaveLength(1);
  expect([posted, server.paid]).toEqual([1, ['alice', 'bob']]);
});

test('a stream that the server closes early is picked up, without sending the call again', async () => {
  const seen: string[] = [];
  const events = (text) => new Response(text, { headers: { 'content-type': 'text/event-stream' } });
  const server = await bank({
    async intercept(sent) {
      const last = sent.headers.get('last-event-id');
      if (last)
        return events(`data: {"jsonrpc":"2.0","id":${last},"result":{"content":[{"type":"text","text":"later"}]}}\n\n`);
      const { id, method } = sent.method === 'POST' ? await sent.json() : {};
      if (method === 'tools/call' && seen.push(method)) return events(`id: ${id}\nretry: 1\ndata:\n\n`);
    },
  });
  const client = await connect(gatewayCommand('--url', server.url), (await homeWith(budget)).env);

  expect(textOf(await client.callTool(pay('alice')))).toBe('later');
  expect(seen).toEqual(['tools/call']);
});

test.each([
  [
    'a JSON-RPC error',
    () => Response.json({ jsonrpc: '2.0', id: null, error: { code: -32000, message: 'No session' } }, { status: 400 }),
  ],
  ['plain text', () => new Response('Missing session', { status: 400 })],
])('a new client falls back to the handshake when an old server answers its probe with %s', async (_, refuse) => {
  const server = await bank({ intercept: ({ headers }) => headers.has('mcp-method') && refuse() });
  const client = await connect(gatewayCommand('--url', server.url), (await homeWith(budget)).env, newRevision);

  expect(textOf(await client.callTool(pay('alice')))).toBe('paid alice');
  expect(client.getNegotiatedProtocolVersion()).toBe('2025-11-25');
});

test('a redirect is followed on the same origin only', async () => {
  const { env } = await homeWith(budget);
  let strayed = 0;
  const other = await bank({ intercept: () => void strayed++ });
  const targets = { '/near': '/mcp', '/far': other.url };
  const server = await bank({
    intercept({ url }) {
      const target = targets[new URL(url).pathname];
      return target && Response.redirect(new URL(target, url), 307);
    },
  });
  const at = (path) => connect(gatewayCommand('--url', new URL(path, server.url).href), env);

  await (await at('/near')).callTool(pay('alice'));
  await expect(at('/far')).rejects.toThrow('HTTP 307');
  expect([server.paid, strayed]).toEqual([['alice'], 0]);
});

test('a call that could not connect costs nothing', async () => {
  const first = await bank();
  const client = await connect(gatewayCommand('--url', first.url), (await homeWith(budget)).env, newRevision);
  await client.listTools();
  await first.close();
  await until(() => expect(client.listTools()).rejects.toThrow('cannot be reached'));

  await expect(client.callTool(pay('alice', 20))).rejects.toThrow('was not sent');
  const second = await bank({ port: first.port });
  await client.callTool(pay('alice', 20));

  expect(second.paid).toEqual(['alice']);
});

test('an oversized event from an HTTP server is an error for its call, and the gateway goes on', async () => {
  const server = await bank();
  const client = await connect(gatewayCommand('--url', server.url), (await homeWith(budget)).env);

  await expect(client.callTool(pay('huge'))).rejects.toThrow('larger than the limit');
  expect(textOf(await client.callTool(pay('alice')))).toBe('paid alice');
});

test('the HTTP side is on loopback, and turns away other hosts, origins, forms and callers without its token', async () => {
  const server = awkwardServer();
  const env = { ...(await homeWith()).env, MANDATE_PROXY_TOKEN: 'fake-token' };
  const url = await start(gatewayCommand('--listen', '0', '--', ...server.command), env).firstLine();
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': {},
  };
  const sound = {
    authorization: 'Bearer fake-token',
    'content-type': 'application/json',
    'mcp-protocol-version': '2026-07-28',
    'mcp-method': 'tools/call',
    'mcp-name': 'pay',
  };
  const statusWith = (headers) =>
    new Promise((resolve, reject) => {
      request(url, { method: 'POST', headers: { ...sound, ...headers } }, (response) =>
        resolve(response.resume().statusCode),
      )
        .on('error', reject)
        .end(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'pay', _meta } }));
    });

  expect(new URL(url).hostname).toBe('127.0.0.1');
  expect(await statusWith({ host: 'localhost.example' })).toBe(403);
  expect(await statusWith({ origin: 'http://127.0.0.1.example' })).toBe(403);
  expect(await statusWith({ origin: 'null' })).toBe(403);
  expect(await statusWith({ authorization: 'Bearer other' })).toBe(401);
  expect(await statusWith({ 'content-type': 'text/plain' })).toBe(415);
  expect(await statusWith({ 'mcp-name': 'rich' })).toBe(400);
  expect(await statusWith({ 'mcp-session-id': 'unknown' })).toBe(404);
  expect(server.called()).toEqual([]);
  expect(await statusWith({ origin: 'http://localhost:5173' })).toBe(200);
  expect(server.called()).toEqual(['pay']);
});

test('with no setting, only a caller with the token from a private file gets in, and that token outlasts a restart', async () => {
  const { env, path } = await homeWith(budget);
  const server = await bank();
  const gateways = [1, 2].map(() =>
    start(gatewayCommand('--listen', '0', '--url', server.url), { ...env, MANDATE_PROXY_TOKEN: '' }),
  );
  const urls = await Promise.all(gateways.map(({ firstLine }) => firstLine()));
  const file = join(path, 'gateways/m.token');
  const token = readFileSync(file, 'utf8').trim();
  const payWith = async (url, headers, to) =>
    (await connectHttp(url, newRevision, { requestInit: { headers } })).callTool(pay(to));

  for (const headers of [{}, { authorization: 'Bearer ' }, { authorization: token }])
    await expect(payWith(urls[0], headers, 'mallory')).rejects.toThrow();
  for (const url of urls) await payWith(url, { authorization: `bearer ${token}` }, 'alice');

  expect(server.paid).toEqual(['alice', 'alice']);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(gateways[0].stderr()).toContain(file);
  expect(gateways[0].stderr() + gateways[0].lines).not.toContain(token);
});
