// `npm run test:mutation`. Mutated code writes where it likes, so Stryker gets a home of its own, in memory if there is one.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hasPostgres, startPostgres } from '../support/postgres.js';

const scratch = mkdtempSync(join(existsSync('/dev/shm') ? '/dev/shm' : tmpdir(), 'mandate-mutation-'));
chmodSync(scratch, 0o711);
for (const name of ['HOME', 'XDG_DATA_HOME', 'TMPDIR']) process.env[name] = mkdtempSync(join(scratch, 'x'));
chmodSync(tmpdir(), 0o711);
process.env.MANDATE_HOME = join(scratch, 'home');
delete process.env.MANDATE_DATABASE_URL;

// One server for all mutants, since starting one takes seconds.
const server = hasPostgres ? await startPostgres() : undefined;
try {
  const env = { ...process.env, TEST_POSTGRES: await server?.database() };
  const stryker = 'node_modules/@stryker-mutator/core/bin/stryker.js';
  const { status } = spawnSync(process.execPath, [stryker, 'run', ...process.argv.slice(2)], { env, stdio: 'inherit' });
  process.exitCode = status ?? 1;
} finally {
  await server?.dispose();
  rmSync(scratch, { recursive: true, force: true });
}
