import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { proxied, textOf, verdictOf } from '../../support/mcp.js';
import { awkwardServer, homeWith, start } from './support.js';

test("a server inherits none of the guard's own secrets, except one that is passed", async () => {
  const { env, path } = await homeWith();
  const own = {
    MANDATE_TOKEN: 'fake-a',
    MANDATE_EVM_KEY: 'fake-b',
    MANDATE_LATER: 'c',
    MANDATE_URL: 'passed',
    PLAIN: 'kept',
  };
  const gateway = start(proxied('m', awkwardServer().command, ['--pass', 'MANDATE_URL']), { ...env, ...own });

  const { result } = await gateway.call('echo', { variables: [...Object.keys(own), 'MANDATE_HOME'] });

  expect(textOf(result)).toBe(`   passed kept ${path}`);
});

test('no secret of the environment or the arguments comes back, and ordinary values do', async () => {
  const variables = {
    DB_PASS: 'marker-of-a-pass',
    SMTP_PWD: 'marker7',
    TOKEN_STAGING: 'marker-of-a-token',
    REDIS_URL: 'redis://:marker%2Fin-a-url@cache.example:6379',
    HEADERS: '{"Authorization": "Bearer marker-in-some-json"}',
    ANYTHING: `ghp_marker${'0'.repeat(30)}`,
    ADMIN_PASSWORD: 'marker',
    DATABASE_URL: 'postgres://app:marker@db.example/app',
    POSTGRES_PASSWORD: 'postgres',
    TOKENIZERS_PARALLELISM: 'true',
    TOKEN_ENDPOINT: 'https://login.example/token',
  };
  const words = [
    '--api-key=marker-of-a-flag',
    '--password',
    'marker-after-a-flag',
    '--secret',
    'marker',
    '-e',
    'API_KEY=marker-for-docker',
    'mysql://app:marker-in-an-argument@db.example',
    '--region=eu-west-1',
  ];
  const server = awkwardServer();
  const gateway = start(proxied('m', [...server.command, ...words]), { ...(await homeWith()).env, ...variables });

  const { result } = await gateway.call('echo');
  const bare = await gateway.call('echo', {
    variables: Object.keys(variables).filter((name) => name !== 'ADMIN_PASSWORD'),
  });

  expect(JSON.stringify([result, bare]).match(/.{0,20}marker.{0,20}/g)).toBeNull();
  for (const kept of ['eu-west-1', 'cache.example', 'https://login.example/token'])
    expect(textOf(result)).toContain(kept);
  expect(verdictOf((await gateway.call('pay', { to: 'marker/in-a-url' })).result).code).toBe('secret_in_arguments');
  expect(textOf((await gateway.call('pay', { to: 'a true postgres marker' })).result)).toBe('paid');
  expect(server.called()).toEqual(['echo', 'echo', 'pay']);
  if (process.platform === 'linux')
    expect(readFileSync(`/proc/${gateway.child.pid}/cmdline`, 'utf8')).toMatch(/^mandate proxy m\0+$/);
});
