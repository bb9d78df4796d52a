import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchHome } from '../../support/home.js';
import { connect, recordingServer, textOf } from '../../support/mcp.js';
import { projectRoot } from '../../support/outside.js';

test('without the optional packages the gateway works, and the chain says what is missing', async () => {
  const { folder, path, env, issue } = await scratchHome();
  for (const part of ['dist', 'package.json']) cpSync(join(projectRoot, part), join(folder, part), { recursive: true });
  for (const name of Object.keys(JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')).dependencies)) {
    const link = join(folder, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(projectRoot, 'node_modules', name), link);
  }
  const command = join(folder, 'dist/mandate.js');
  await issue({ name: 'notes', scope: { valid_until: '1d', allow_calls: [{ tool: 'read' }] } });

  const server = recordingServer({ read: 'a note' });
  const client = await connect([process.execPath, command, 'proxy', 'notes', '--', ...server.command], {
    MANDATE_HOME: path,
  });
  expect(textOf(await client.callTool({ name: 'read', arguments: {} }))).toBe('a note');
  for (const args of [['chain', 'section'], ['demo']]) {
    const run = spawnSync(process.execPath, [command, ...args], { env, encoding: 'utf8' });
    expect(run).toMatchObject({ status: 1, stderr: expect.stringMatching(/^mandate: .*without --omit=optional/) });
  }
});
