import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mandateCommand, scratchHome } from '../../support/home.js';
import { hasProgram } from '../../support/outside.js';
import { start, until } from '../mcp/support.js';

const serve = [process.execPath, mandateCommand, 'serve', '--port', '0'];

test.each([[[]], [['--json']]])('serve %j makes no sign-in link for a log', async (more) => {
  const { env, path } = await scratchHome();
  const server = start([...serve, ...more], env);

  await until(() => expect(server.stderr()).toContain('started'));
  await server.firstLine();

  expect(server.lines.join() + server.stderr()).not.toContain('sign-in/');
  expect(existsSync(join(path, 'console/links'))).toBe(false);
});

test.skipIf(process.platform !== 'linux' || !hasProgram('script'))(
  'serve prints a sign-in link, under its public address, on a terminal',
  async () => {
    const line = [...serve, '--public-url', 'https://mandate.example'].map((word) => `'${word}'`).join(' ');
    const server = start(['script', '-qec', `exec ${line}`, '/dev/null'], (await scratchHome()).env);

    await until(() => expect(server.lines.join()).toMatch(/https:\/\/mandate\.example\/#\/sign-in\/\w{64}/));

    server.write('\x03');
    await server.exited;
  },
);
