import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { projectRoot } from '../../support/outside.js';
import { hasPostgres } from '../../support/postgres.js';

test.skipIf(!hasPostgres)(
  'in the support example, only the honest refunds reach the shop',
  { timeout: 180_000 },
  async () => {
    const { stdout } = await promisify(execFile)(process.execPath, ['examples/support/play.js'], { cwd: projectRoot });
    expect(stdout.split("The shop's refunds:\n")[1]).toBe(
      '  o1 ana 40.00\n  o2 bo 70.00\n  o2 bo 50.00\n  o4 cy 60.00\n',
    );
    expect(stdout.match(/record_\w+|approval_\w+/g)?.join(' ')).toBe(
      'record_mismatch record_mismatch record_mismatch record_missing record_used record_used',
    );
  },
);
