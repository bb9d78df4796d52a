import { execFile, spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { projectRoot } from '../support/outside.js';

const run = promisify(execFile);
const folder = join(projectRoot, 'python');
const hasPython =
  spawnSync('python3', ['-c', 'import ensurepip, sys; assert sys.version_info >= (3, 10)']).status === 0;

describe.skipIf(!hasPython)('the Python client, as installed from its folder', () => {
  let python: string;
  let installed: string;

  beforeAll(async () => {
    installed = mkdtempSync(join(tmpdir(), 'mandate-python-'));
    const { stdout } = await run(process.execPath, ['--import', 'tsx', 'scripts/venv.ts', 'test'], {
      cwd: projectRoot,
    });
    python = join(stdout.trim(), 'python');
    await run(python, ['-m', 'pip', 'install', '--no-deps', '--no-build-isolation', '--target', installed, folder]);
  }, 1_200_000);

  afterAll(() => rmSync(installed, { recursive: true, force: true }));

  test('passes its tests, and those of each adapter with the real framework', async () => {
    const options = ['-q', '--tb=short', '-o', `pythonpath="${installed}" examples`];
    // Without bytecode, each process that the tests start would compile whole frameworks again.
    const env = { ...process.env, PYTHONDONTWRITEBYTECODE: '' };
    const { stdout, code } = await run(python, ['-m', 'pytest', ...options], { cwd: folder, env }).catch(
      (error) => error,
    );
    expect(code, stdout).toBeUndefined();
    expect(stdout).not.toContain('skipped');
  }, 1_200_000);

  test('tells type checkers that it is typed', () => {
    expect(readdirSync(join(installed, 'proof_of_mandate'))).toContain('py.typed');
  });
});
