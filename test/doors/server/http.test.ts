import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { text } from 'node:stream/consumers';
import { Validator } from '@seriousme/openapi-schema-validator';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { signStatement } from '../../../src/core/keys/statement.js';
import { setLimits } from '../../../src/core/operation/limits.js';
import { newVote } from '../../../src/core/standing/votes.js';
import type { Extension } from '../../../src/doors/server/app.js';
import { route } from '../../../src/doors/server/route.js';
import { request } from '../../support/server.js';
import { patiently, pay, served, session } from './payouts.js';

function withLimits(limits: Parameters<typeof setLimits>[0]) {
  setLimits(limits);
  onTestFinished(() => setLimits({}));
}

/** Unlike `fetch`, this can set Host. The body is sent in chunks, with no declared length. */
async function raw(url: string, headers: Record<string, string>, body?: string | Buffer) {
  const sent = httpRequest(url, { headers, method: body ? 'POST' : 'GET', agent: false });
  if (body) sent.write(body);
  const [response] = await once(sent.end(), 'response');
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}

test('the server describes itself in valid OpenAPI, with the roles and fields that it enforces', async () => {
  const { server } = await served();
  const document: any = await (await fetch(`${server.url}/openapi.json`)).json();
  expect(await new Validator().validate(structuredClone(document))).toEqual({ valid: true });
  const { security, requestBody } = document.paths['/v1/mandates/{name}/calls'].post;
  expect(security).toEqual([{ token: ['agent'] }, { token: ['application'] }]);
  expect(requestBody.content['application/json'].schema).toMatchObject({
    required: ['session', 'tool'],
    additionalProperties: false,
    properties: { args: { type: 'object' } },
  });
  expect(document.paths['/v1/mandates/{name}/receipts'].get.parameters[2]).toMatchObject({
    name: 'limit',
    required: false,
    schema: { type: 'integer', maximum: 1000 },
  });
});

test('a rebound name or a foreign page is refused, even with a good token', async () => {
  const { server } = await served({}, { publicUrls: ['https://mandate.test'] });
  const authorization = `Bearer ${(await server.as('payouts', 'agent')).token}`;
  const status = async (headers) =>
    (await raw(`${server.url}/v1/mandates/payouts/status`, { authorization, ...headers })).status;
  const ours = [
    {},
    { host: 'localhost:9' },
    { origin: server.url },
    { host: 'mandate.test', origin: 'https://mandate.test' },
  ];
  const theirs = [
    { host: 'rebound.test', origin: 'http://rebound.test' },
    { host: 'localhost.rebound.test' },
    { host: 'rebound.test', 'x-forwarded-host': 'localhost' },
    { origin: 'https://page.test' },
    { origin: 'http://127.0.0.1:9' },
    { origin: 'null' },
    { host: 'mandate.test', origin: 'http://mandate.test' },
  ];
  for (const headers of ours) expect([headers, await status(headers)]).toEqual([headers, 200]);
  for (const headers of theirs) expect([headers, await status(headers)]).toEqual([headers, 403]);
  expect((await raw(`${server.url}/readyz`, { host: 'node-7.test' })).status).toBe(200);
});

test('a bad body is refused with its cause, and decides nothing', async () => {
  const { scratch, server } = await served();
  withLimits({ http_body_bytes: 1000 });
  const { token, send } = await server.as('payouts', 'agent');
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const post = (body, more = {}) => raw(`${server.url}/v1/mandates/payouts/calls`, { ...headers, ...more }, body);
  const good = JSON.stringify({ session, ...pay(1) });
  const cases: [string | Buffer, number, string][] = [
    [good.replace('"amount":1', '"amount":1,"amount":2000'), 400, 'appears twice'],
    [good.replace('"args"', '"arguments"'), 400, 'arguments'],
    [good.replace('task', '\\u0000'), 400, 'body.session.id'],
    [good.slice(0, -1), 400, 'Not valid JSON'],
    ['['.repeat(200), 400, 'nested deeper'],
    [Buffer.from(good.replace('alice', 'alicé'), 'latin1'), 400, 'UTF-8'],
    [good.padEnd(1001), 413, 'http_body_bytes'],
  ];
  for (const [body, status, cause] of cases) {
    expect(await post(body)).toMatchObject({ status, text: expect.stringContaining(cause) });
  }
  expect((await send('/calls', good.padEnd(1001))).code).toBe('too_large');
  expect((await post(good, { 'content-type': 'text/plain' })).status).toBe(415);
  expect((await send('/nothing')).status).toBe(404);
  expect((await scratch.receipts('payouts')).filter(({ body }) => body.kind === 'decision')).toEqual([]);
  expect(await post(`\ufeff${good}\r\n`.padEnd(998))).toMatchObject({
    status: 200,
    headers: { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' },
  });
});

test('a flood is refused for a second, and stops neither other credentials nor its own settling', async () => {
  const { scratch, server } = await served();
  scratch.clock.stop();
  withLimits({ http_credential_rate: 2, http_anonymous_rate: 1 });
  const [noisy, quiet] = [await server.as('payouts', 'agent'), await server.as('payouts', 'agent')];
  const call = (client) => client.send('/calls', { session, ...pay(1) });
  const flood = [await call(noisy), await call(noisy), await call(noisy)];
  expect(flood.map(({ status }) => status)).toEqual([200, 200, 429]);
  const guess = async () => (await request(server.url, 'payouts', 'guess', '/status')).status;
  expect([await guess(), await guess()]).toEqual([401, 429]);
  const settle = `/calls/${flood[0].answer.verdict.receipt}/settle`;
  expect((await noisy.send(settle, { session, status: 'done' })).status).toBe(200);
  expect((await call(quiet)).code).toBe('allowed');
  scratch.clock.advance(1000);
  expect((await call(noisy)).code).toBe('allowed');
});

test('a full node refuses at once, still takes a freeze, and recovers', async () => {
  const { server, principal } = await served({}, { metricsPort: 0 });
  withLimits({ http_requests: 2, http_credential_requests: 1 });
  const [first, second] = [await server.as('payouts', 'agent'), await server.as('payouts', 'agent')];
  const guardian = await server.as('payouts', 'guardian');
  const { approval } = (await first.send('/calls', { session, ...pay(30) })).answer.verdict;
  const hold = (client) => client.send(`/approvals/${approval}/status?wait_ms=30000`);
  const held = [hold(first), hold(second)];
  await expect.poll(async () => (await fetch(server.metricsUrl!)).text(), patiently).toContain('in_flight 2');
  expect(await hold(first)).toMatchObject({ status: 429, code: 'overloaded' });
  expect(await first.send('/status')).toMatchObject({ status: 503, code: 'overloaded' });

  const vote = newVote((await guardian.send('/status')).answer, { action: 'freeze' }, Date.now());
  expect((await guardian.send('/votes', await signStatement(vote, principal))).answer.met).toBe(true);
  await Promise.all(held);
  expect((await first.send('/status')).answer.state).toBe('frozen');
});

test('an extension adds routes, pages and its own sign-in, behind the same checks', async () => {
  const extension: Extension = {
    routes: [
      route({
        id: 'whoAmI',
        method: 'get',
        path: '/me',
        summary: 'The caller.',
        roles: ['approver'],
        answer: z.object({ id: z.string() }),
        handle: async ({ caller }) => ({ id: caller.id }),
      }),
    ],
    identify: async (context) =>
      context.req.header('cookie') === 'fake' ? { id: 'visitor', role: 'approver' } : undefined,
    mount: (app) => app.get('/', (context) => context.html('<p>Hello')),
  };
  const { server } = await served({}, { extension });
  const me = `${server.url}/v1/mandates/payouts/me`;
  expect((await raw(me, { cookie: 'fake' })).text).toBe('{"id":"visitor"}');
  expect((await raw(me, {})).status).toBe(401);
  expect((await raw(server.url, {})).headers['content-security-policy']).toContain("default-src 'none'");
  expect((await raw(server.url, { host: 'rebound.test' })).status).toBe(403);
  expect((await raw(`${server.url}/openapi.json`, {})).text).toContain('whoAmI');
});

test('bodies that arrive at once share the bytes in flight', async () => {
  const { server } = await served();
  const { token } = await server.as('payouts', 'agent');
  withLimits({ bytes_in_flight: 100_000 });
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const text = JSON.stringify({ session, tool: 'other', args: { note: 'x'.repeat(70_000) } });
  const post = (body) =>
    fetch(`${server.url}/v1/mandates/payouts/calls`, { method: 'POST', headers, body, duplex: 'half' });
  const bodies = [1, 2].map(() => new TransformStream());
  const answers = bodies.map(async ({ readable }) => (await post(readable)).text());
  const writers = bodies.map(({ writable }) => writable.getWriter());
  for (const writer of writers) writer.write(Buffer.from(text)).catch(() => {});

  expect(await Promise.race(answers)).toContain('bytes_in_flight');
  await Promise.allSettled([...writers.map((writer) => writer.close()), ...answers]);
  expect(await (await post(text)).text()).toContain('not_in_scope');
});
