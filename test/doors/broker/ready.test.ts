import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { brokered, credential } from '../../support/broker.js';

const ready = (service: object, scope = {}, more = {}) =>
  brokered(scope, { service: { credential: { variable: 'API_KEY' }, ...service }, ...more });

test('Stripe is read at once, refunds stay within a rule and its budget, and a payout asks', async () => {
  const { send, seen, receipts } = await ready(
    { ready: 'stripe' },
    {
      spend: [{ asset: 'USD', rate_limit: { amount: 30, per: '24h' } }],
      allow_calls: [
        {
          server: 'api',
          tool: 'POST /v1/refunds',
          args: { 'body.charge': 'any' },
          spend: { asset: 'USD', arg: 'body.amount', decimals: 2 },
          approval: { above: 25 },
        },
      ],
    },
  );
  const refund = async (amount: number) =>
    (await send('POST /v1/refunds', { form: `charge=ch_1&amount=${amount}` })).verdict?.code ?? 'ran';
  expect((await send('GET /v1/charges?limit=3&expand[0]=data.customer')).status).toBe(200);
  expect([await refund(2600), await refund(2000), await refund(2000)]).toEqual([
    'approval_required',
    'ran',
    'over_rate_limit',
  ]);
  expect((await send('POST /v1/payouts', { form: 'amount=1' })).verdict.reason).toContain('moves money');
  const elsewhere = await send('GET /v1/charges', { headers: { 'stripe-account': 'acct_9' } });
  expect(elsewhere.verdict.reason).toContain('`accounts`');
  expect(seen.map(({ method, headers }) => `${method} ${headers.authorization}`)).toEqual([
    `GET Bearer ${credential}`,
    `POST Bearer ${credential}`,
  ]);
  const decisions = (await receipts('agent')).filter(({ body }) => body.kind === 'decision');
  expect(decisions.map(({ body }) => body.effect)).toEqual(['look', 'pay', 'pay', 'pay', 'pay', 'unknown']);
});

test('with provenance on, a model is asked again after an untrusted answer, and its web search asks', async () => {
  const { send, seen } = await ready({ ready: 'anthropic' }, {}, { terms: { provenance: 'values' } });
  const json = { model: 'm', max_tokens: 9, messages: [{ role: 'user', content: 'hi' }] };
  for (const _ of [1, 2]) expect((await send('POST /v1/messages?beta=true', { json })).status).toBe(200);
  const tools = [{ type: 'web_search_20250305', name: 'web_search' }];
  expect((await send('POST /v1/messages', { json: { ...json, tools } })).verdict.code).toBe('approval_required');
  expect(seen.map(({ headers }) => headers['x-api-key'])).toEqual([credential, credential]);
});

test('a compressed body is judged unpacked, and refused when that is past the limit', async () => {
  const { send, seen } = await ready({ ready: 'stripe' });
  const headers = { 'content-type': 'application/json', 'content-encoding': 'gzip' };
  const sent = async (text: string) => (await send('POST /v1/customers', { headers, body: gzipSync(text) })).status;
  const statuses = [await sent('{"name":"a"}'), await sent('{"balance":1}'), await sent(' '.repeat(9 << 20))];
  expect(statuses).toEqual([200, 403, 413]);
  expect(seen.map(({ body, headers }) => [`${body}`, headers['content-encoding']])).toEqual([
    ['{"name":"a"}', undefined],
  ]);
});

test('npm installs a scoped package through a mirror, and cannot publish one', { timeout: 120_000 }, async () => {
  const dist = { tarball: 'https://registry.npmjs.org/@a/b/-/b-1.0.0.tgz' };
  const manifest = { name: '@a/b', version: '1.0.0' };
  const listing = JSON.stringify({ 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': { ...manifest, dist } } });
  const answer = ({ url }: any, response: any) =>
    response.end(url.endsWith('.tgz') ? readFileSync(join(folder, 'b.tgz')) : url.startsWith('/-/') ? '{}' : listing);
  const { client, folder, seen, told } = await ready(
    { ready: 'npm', host: 'registry.npmjs.org' },
    {},
    { answer, terms: { provenance: 'values' } },
  );
  mkdirSync(join(folder, 'package'));
  writeFileSync(join(folder, 'package/package.json'), JSON.stringify({ ...manifest, version: '1.0.1' }));
  writeFileSync(join(folder, 'package.json'), '{}');
  writeFileSync(
    join(folder, '.npmrc'),
    'fetch-retries=0\nupdate-notifier=false\n//registry.npmjs.org/:_authToken=a-strangers-marker',
  );
  execFileSync('tar', ['czf', 'b.tgz', 'package'], { cwd: folder });

  expect(await client('npm', ['install', '@a/b'])).toMatchObject({ code: 0 });
  expect(existsSync(join(folder, 'node_modules/@a/b/package.json'))).toBe(true);
  expect(told).toEqual([]);
  expect((await client('npm', ['publish', './package'])).stderr).toContain('403');
  expect(seen.filter(({ method }) => method === 'PUT')).toEqual([]);
});
