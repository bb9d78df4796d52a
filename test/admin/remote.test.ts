import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { McpServer } from '@modelcontextprotocol/server';
import { expect, onTestFinished, test } from 'vitest';
import { protectedServer, visit } from '../doors/mcp/authority.js';
import { serveOverHttp } from '../doors/mcp/servers/http.mjs';
import { start } from '../doors/mcp/support.js';
import { connect, textOf } from '../support/mcp.js';
import { scratchUser } from './support.js';

const clientInfo = { name: 'test', version: '1' };
const mandate = { name: 'remote', scope: { valid_until: '30d', allow_calls: [{ tool: 'whoami' }] } };

test('a remote server still logs in after install, and only the gateway holds the token', async () => {
  const [user, server] = [await scratchUser(), await protectedServer()];
  user.save('.mcp.json', { mcpServers: { private: { type: 'http', url: server.url } } });
  await user.issue(mandate);
  await user.mandate(['install', 'remote']);
  const [door] = (await user.doctor()).about('Claude Code, private');
  expect(door).toMatchObject({ level: 'warn', message: expect.stringContaining(`mandate login ${server.url}`) });

  const { command, args } = user.read('.mcp.json').mcpServers.private;
  const gateway = start([command, ...args], { BROWSER: 'true' });
  const opened = gateway.request('initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo });
  await visit(gateway.stderr);
  await opened;
  const client = await connect([command, ...args]);
  expect(textOf(await client.callTool({ name: 'whoami' }))).toBe('user');
  expect(server.seen.logins).toBe(1);
  expect(JSON.stringify(user.snapshot())).not.toContain(server.seen.tokens[0]);
});

test('a header with a variable reaches the server filled in', async () => {
  const user = await scratchUser();
  const seen = new Set();
  const http = await serveOverHttp(() => new McpServer({ name: 'keyed', version: '1' }), {
    intercept: ({ headers }) => void seen.add(`${headers.get('authorization')} ${headers.get('x-region')}`),
  });
  onTestFinished(() => http.close());
  const headers = { Authorization: 'Bearer ${env:KEY}', 'X-Region': 'eu' };
  user.save('.vscode/mcp.json', { servers: { keyed: { type: 'http', url: http.url, headers } } });
  await user.issue(mandate);
  await user.mandate(['install', 'remote']);
  const { about } = await user.doctor([], { KEY: 'fake-credential' });
  expect(about('VS Code, keyed')).toMatchObject([{ level: 'ok' }]);
  expect([...seen]).toEqual(['Bearer fake-credential eu']);
});

test.each(['?api_key=fake-credential', '/s/fake-credential/mcp'])(
  'the address mcp%s reaches its server, and no command line',
  async (rest) => {
    const user = await scratchUser();
    const seen = new Set();
    const http = await serveOverHttp(() => new McpServer({ name: 'keyed', version: '1' }), {
      intercept: ({ url }) => void seen.add(url),
    });
    onTestFinished(() => http.close());
    const entry = { type: 'http', url: http.url + rest };
    user.save('.mcp.json', { mcpServers: { keyed: entry } });
    await user.issue(mandate);

    const { stdout } = await user.mandate(['install', 'remote']);
    const { command, args, env } = user.read('.mcp.json').mcpServers.keyed;
    await connect([command, ...args], env);

    expect([...seen]).toEqual([entry.url]);
    expect(args.join() + stdout).not.toContain('fake-credential');
    rmSync(join(user.path, 'installs'), { recursive: true });
    await user.mandate(['uninstall']);
    expect(user.read('.mcp.json').mcpServers.keyed).toEqual(entry);
  },
);
