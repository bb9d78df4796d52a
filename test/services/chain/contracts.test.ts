import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { compileContracts } from '../../../scripts/contracts/compile.js';
import { foundryProgram } from '../../../src/services/chain/foundry.js';
import { projectRoot } from '../../support/outside.js';

test('the contracts pass their own tests, and the invariants with a hostile key and a hostile principal', {
  timeout: 600_000,
}, () => {
  const run = spawnSync(foundryProgram('forge'), ['test'], { cwd: join(projectRoot, 'contracts'), encoding: 'utf8' });
  expect(run.status, run.stdout + run.stderr).toBe(0);
  expect(run.stdout.match(/\[PASS\] invariant_/g)).toHaveLength(3);
});

test('the contracts that ship are those that the source compiles to', () => {
  const shipped = readFileSync(join(projectRoot, 'src/services/chain/compiled.ts'), 'utf8');
  expect(shipped === compileContracts(), 'Run `npm run contracts`.').toBe(true);
});
