import { once } from 'node:events';
import { request } from 'node:http';
import { expect, test } from 'vitest';
import { brokered, credential } from '../../support/broker.js';
import { site } from '../../support/site.js';

const reading = { allow_calls: [{ server: 'api', tool: 'GET /items/*' }] };

test('curl reaches a service with the real credential, with TLS or without, and only where a rule allows', async () => {
  const { client, seen, broker, verify } = await brokered(reading);
  const key = ['-H', `Authorization: Bearer ${broker.environment.API_KEY}`];
  const allowed = await client('curl', ['-sS', ...key, 'https://api.test/items/1?a=b', 'http://api.test/items/2']);
  expect(allowed).toMatchObject({ stdout: 'okok', stderr: '' });
  const refused = await client('curl', ['-sS', ...key, '-X', 'DELETE', 'https://api.test/items/1']);
  expect(JSON.parse(refused.stdout)).toMatchObject({ decision: 'deny', code: 'not_in_scope' });
  expect(seen.map(({ url, headers }) => [url, headers.authorization])).toEqual([
    ['/items/1?a=b', `Bearer ${credential}`],
    ['/items/2', `Bearer ${credential}`],
  ]);
  expect(JSON.stringify(broker)).not.toContain(credential);
  expect(await verify('agent')).toMatchObject({ ok: true });
});

test('the proxy serves nobody without its password, and passes the password to no one', async () => {
  const other = await site({ '/': 'tunnelled' });
  const { client, seen, broker } = await brokered(reading, { terms: { sandbox: { hosts: [other.host] } } });
  const { port } = new URL(broker.proxy);
  for (const headers of [{}, { 'proxy-authorization': `Basic ${btoa('mandate:guess')}` }]) {
    const at = { host: '127.0.0.1', port, headers, agent: false };
    const [tunnel] = await once(request({ ...at, method: 'CONNECT', path: 'api.test:443' }).end(), 'connect');
    const [plain] = await once(request({ ...at, path: 'http://api.test/items/1' }).end(), 'response');
    expect([tunnel.statusCode, plain.statusCode]).toEqual([407, 407]);
  }
  expect(seen).toEqual([]);
  expect((await client('curl', ['-sS', other.url])).stdout).toBe('tunnelled');
  expect(other.requests[0].headers).not.toHaveProperty('proxy-authorization');
  expect((await client('curl', ['-sS', 'http://unlisted.test/'])).stdout).toContain('does not list');
});
