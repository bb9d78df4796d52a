import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { connect, textOf } from '../../support/mcp.js';
import { projectRoot } from '../../support/outside.js';
import { protectedServer, visit } from './authority.js';
import { gatewayCommand, homeWith, start, until } from './support.js';

const initialize = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } };

test('the gateway has the user log in once, keeps the token from the agent, and renews it', async () => {
  const server = await protectedServer();
  const env = { ...(await homeWith()).env, BROWSER: 'true' };
  const gateway = start(gatewayCommand('--url', server.url), env);

  const opened = gateway.request('initialize', initialize);
  await visit(gateway.stderr);
  expect((await opened).result.serverInfo.name).toBe('private');
  expect(textOf((await gateway.call('whoami')).result)).toBe('user');
  const logins = join(env.MANDATE_HOME, 'logins');
  const file = join(logins, readdirSync(logins)[0]);
  expect(statSync(file).mode & 0o777).toBe(0o600);

  await server.revoke(server.seen.tokens.at(-1));
  expect((await gateway.request('tools/list')).result.tools).toHaveLength(1);
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), renewAt: 0 }));
  expect(textOf((await gateway.call('whoami')).result)).toBe('user');

  expect([server.seen.logins, new Set(server.seen.tokens).size]).toEqual([1, 3]);
  for (const token of server.seen.tokens) expect(gateway.lines.join() + gateway.stderr()).not.toContain(token);
});

test('a login that nobody finishes does not outlive the client', async () => {
  const server = await protectedServer();
  const gateway = start(gatewayCommand('--url', server.url), { ...(await homeWith()).env, BROWSER: 'true' });
  gateway.send({ id: 1, method: 'tools/call', params: { name: 'whoami' } });
  await until(() => expect(gateway.stderr()).toContain('Log in to'));

  gateway.child.kill('SIGTERM');

  expect(await gateway.exited).toBe(0);
});

test('mandate login works ahead of time with a client that the user registered, and logout ends it', async () => {
  const server = await protectedServer([
    {
      client_id: 'mine',
      client_secret: 'fake-secret',
      application_type: 'native',
      redirect_uris: ['http://127.0.0.1/callback'],
      grant_types: ['authorization_code', 'refresh_token'],
    },
  ]);
  const env = { ...(await homeWith()).env, BROWSER: 'true' };
  const mandate = gatewayCommand().slice(0, 2);

  const login = start([...mandate, 'login', server.url, '--client-id', 'mine'], {
    ...env,
    MANDATE_OAUTH_CLIENT_SECRET: 'fake-secret',
  });
  await visit(() => login.lines.join('\n'));
  expect(await login.exited).toBe(0);
  const client = await connect(gatewayCommand('--url', server.url), env);
  expect(textOf(await client.callTool({ name: 'whoami' }))).toBe('user');
  await client.close();

  expect(await server.isGood(server.seen.tokens[0])).toBe(true);
  expect(await start([...mandate, 'logout', server.url], env).exited).toBe(0);
  expect(readdirSync(join(env.MANDATE_HOME, 'logins'))).toEqual([]);
  expect(await server.isGood(server.seen.tokens[0])).toBe(false);
});

async function loggedIn(server, ...options) {
  const env = { ...(await homeWith()).env, BROWSER: 'true' };
  const login = start([...gatewayCommand().slice(0, 2), 'login', server.url, ...options], env);
  await visit(() => login.lines.join('\n'));
  expect(await login.exited).toBe(0);
  const file = join(env.MANDATE_HOME, 'logins', readdirSync(join(env.MANDATE_HOME, 'logins'))[0]);
  const lapse = () => writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), renewAt: 0 }));
  return { file, lapse, open: () => connect(gatewayCommand('--url', server.url), env) };
}

test('gateways that share a login refresh it once between them, and a lock that a dead one left does not stop them', async () => {
  const server = await protectedServer();
  const { file, lapse, open } = await loggedIn(server);
  const clients = await Promise.all([open(), open()]);
  const whoami = async (client) => textOf(await client.callTool({ name: 'whoami' }));
  let refreshes = 0;
  server.delays.token = () => sleep(500, void refreshes++);

  lapse();
  expect(await Promise.all(clients.map(whoami))).toEqual(['user', 'user']);
  expect(refreshes).toBe(1);

  lapse();
  writeFileSync(`${file}.lock`, '');
  utimesSync(`${file}.lock`, 0, 0);
  expect(await whoami(clients[0])).toBe('user');
  expect([refreshes, server.seen.logins]).toEqual([2, 1]);
});

// This authorization server cannot fetch a document, so it is given the one from the docs beforehand.
test.each([true, false])(
  'a Client ID Metadata Document takes the place of registration only where it is supported (%s)',
  async (supported) => {
    const docs = readFileSync(join(projectRoot, 'docs/mcp.md'), 'utf8');
    const document = JSON.parse(/\{\s+"client_id"[^}]+\}/.exec(docs)![0]);
    const server = await protectedServer([document], { client_id_metadata_document_supported: supported });
    const { lapse, open } = await loggedIn(server, '--client-metadata', document.client_id);

    lapse();
    expect(textOf(await (await open()).callTool({ name: 'whoami' }))).toBe('user');

    expect(server.seen.clients.map((id) => id === document.client_id)).toEqual([supported]);
  },
);
