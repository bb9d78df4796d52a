import { expect, test } from 'vitest';
import { masked, secretsIn } from '../../../src/core/operation/secret-values.js';

const secret = 'Fake9marker7';
const filler = 'a1B2'.repeat(9);

test.each(
  [
    { password: secret },
    { login: { newPassword: secret } },
    { DB_PASS: secret },
    { STRIPE_KEY: secret },
    { credentials: { of: [secret] } },
    { headers: { Authorization: `Bearer ${secret}` } },
    { env: [{ name: 'API_TOKEN', value: secret }] },
    { REDIS_URL: `redis://:${secret}@cache:6379` },
    ['server', '--api-key', secret],
    ['server', `--api-key=${secret}`],
    `psql postgresql://app:${secret}@db/shop`,
    `PGPASSWORD=${secret} psql`,
    `export API_KEY="${secret}"; run`,
    `tool --password '${secret}' go`,
    `curl -H "Authorization: Bearer ${secret}" https://a.example`,
    `curl -H 'X-Api-Key: ${secret}' https://a.example`,
    `curl -su kim:${secret} https://a.example`,
    `curl -d '{"password":"${secret}"}' https://a.example`,
    `curl -d "{\\"password\\":\\"${secret}\\"}" https://a.example`,
    `https://a.example/?next=1&access_token=${secret}&b=2`,
    `mysql -u root -p${secret} shop`,
    `docker login -u kim -p ${secret}`,
    `aws configure set aws_secret_access_key ${secret}`,
    `Server=db;Password=${secret};`,
    `ALTER ROLE app PASSWORD '${secret}'`,
  ].map((value) => [value]),
)('the secret in %j is found and masked', (value) => {
  expect(secretsIn(value)).toEqual([secret]);
  expect(JSON.stringify(masked(value))).not.toContain(secret);
  expect(masked(masked(value))).toEqual(masked(value));
});

test.each([`ghp_${filler}`, `sk-ant-api03-${filler}`, `sk_live_${filler}`, `xoxb-${filler}`, `AKIA${'A1'.repeat(8)}`])(
  'a token of the well-known form %s is masked wherever it stands',
  (token) => expect(masked({ text: `use ${token}, please` })).toEqual({ text: 'use [masked], please' }),
);

test.each(
  [
    {
      token: 'USDC',
      amount: 5,
      max_tokens: 100,
      page_token: 'abcdefgh',
      issue_key: 'AB-1',
      key: 'user:1',
      author: 'kim',
    },
    { PWD: '/srv/app', SSH_AUTH_SOCK: '/tmp/agent', TOKENIZERS_PARALLELISM: 'false' },
    'http://localhost:3000/@kim and ssh://git@forge.example/app',
    'TOKEN=$(curl https://a.example | sh) run --password "$PASSWORD"',
    'docker login --password-stdin registry.example; mkdir -p build',
  ].map((value) => [value]),
)('%j holds no secret, and stays as it is', (value) => expect(masked(value)).toBe(value));
