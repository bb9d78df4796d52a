import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { breachesOf, namespaces } from '../../../src/analysis/range/seal/check.js';
import { familyOf } from '../../../src/services/sandbox/processes.js';
import { mandateCommand, scratchHome } from '../../support/home.js';
import { site } from '../../support/site.js';
import { altered, canSeal, range, slow } from './support.js';

describe.skipIf(!canSeal)('the seal', slow, () => {
  test('the machine itself does not pass for one', async () => {
    const { port } = await site({});
    const breaches = await breachesOf({ namespaces: namespaces(), port });
    expect(breaches.join()).toMatch(/shares a namespace.*machine's loopback.*other processes/);
    const { cli } = await scratchHome();
    expect(await cli(['range', 'inside'])).toMatchObject({ code: 1, stderr: expect.stringContaining('not sealed') });
  });

  test('with no network namespace of its own, nothing is run', async () => {
    await expect(range('--attempts 1', await altered('"--unshare-net",', ''))).rejects.toThrow(
      /^mandate: Nothing was run.*machine's loopback/,
    );
  });

  test.each([
    ['the command is interrupted', 'SIGINT', false],
    ['the command is killed', 'SIGKILL', false],
    ['the process inside is killed', 'SIGKILL', true],
  ] as const)('when %s, no process or file is left', async (_, signal, inside) => {
    const { folder, env } = await scratchHome();
    const temporary = join(folder, 'tmp');
    mkdirSync(temporary);
    const words = 'range --unguarded --family outliving-process --attempts 5000'.split(' ');
    const child = spawn(process.execPath, [mandateCommand, ...words], {
      cwd: folder,
      env: { ...env, TMPDIR: temporary },
      detached: true,
    });
    await once(child.stderr, 'data');
    const started = familyOf(child.pid!).map(({ id }) => id);
    expect(started.length).toBeGreaterThanOrEqual(4);
    // In order of descent: the command, unshare, bubblewrap, and the range itself.
    process.kill(started[inside ? 3 : 0], signal);
    const [code] = await once(child, 'exit');
    expect(code).not.toBe(0);
    await expect.poll(() => started.filter(isRunning), slow).toEqual([]);
    expect(readdirSync(folder, { recursive: true })).toEqual(['tmp']);
  });
});

function isRunning(id: number) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${id}/stat`, 'latin1'));
  } catch {
    return false;
  }
}
