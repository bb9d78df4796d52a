import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { demoFiles } from '../../../src/demo/files.js';
import { connect, proxied, scratchFolder } from '../../support/mcp.js';
import { projectRoot } from '../../support/outside.js';
import { homeWith } from './support.js';

test('the files demo writes in scope only, and its receipts verify until one is edited', async () => {
  const { ok, steps } = await demoFiles(() => {});

  expect(steps.map(({ observed }) => observed)).toEqual([
    'written',
    'written',
    'write_file',
    'written',
    'not written: argument_refused',
    'not written: argument_refused',
    'verified',
    'rejected',
  ]);
  expect(ok).toBe(true);
});

test('a relative path lands where it was judged, although the server starts from another folder', async () => {
  const folder = realpathSync(scratchFolder());
  for (const name of ['out', 'project/out']) mkdirSync(join(folder, name), { recursive: true });
  const project = join(folder, 'project');
  const { env } = await homeWith(
    `allow_calls: [{ tool: write_file, args: { path: { under: "${project}/out" }, content: any } }]`,
  );
  const server = [
    process.execPath,
    join(projectRoot, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js'),
    folder,
  ];
  const client = await connect(['sh', '-c', 'cd "$0" && exec "$@"', project, ...proxied('m', server)], env);

  await client.callTool({ name: 'write_file', arguments: { path: 'out/a.txt', content: 'a' } });

  expect([existsSync(join(project, 'out/a.txt')), existsSync(join(folder, 'out/a.txt'))]).toEqual([true, false]);
});

test('the real filesystem server moves nothing out of a denied folder, though the rule names only reading', async () => {
  const folder = realpathSync(scratchFolder());
  for (const name of ['docs/private/a', 'docs/public']) mkdirSync(join(folder, name), { recursive: true });
  const { env } = await homeWith(
    `allow_calls: [{ tool: "*" }]\ndeny_calls: [{ tool: read_*, args: { path: { under: "${folder}/docs/private" } } }]`,
  );
  const server = join(projectRoot, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
  const client = await connect(proxied('m', [process.execPath, server, folder]), env);
  const sources = ['docs', 'docs/private', 'docs/private/a', 'docs/public'].map((name) => join(folder, name));
  for (const [at, source] of sources.entries())
    await client.callTool({ name: 'move_file', arguments: { source, destination: join(folder, `moved-${at}`) } });
  expect(sources.map(existsSync)).toEqual([true, true, true, false]);
});
