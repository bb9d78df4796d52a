// Installs and builds on a fresh clone. Plain JavaScript, because nothing is installed yet.
import { spawnSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';

const installed = 'node_modules/.package-lock.json';

/** @param {string} command */
function run(command) {
  // Progress goes to standard error, so that `npm start -- --json` prints only JSON.
  const { status } = spawnSync(command, { shell: true, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

if (!existsSync(installed) || statSync(installed).mtimeMs + 60_000 < statSync('package-lock.json').mtimeMs) {
  console.error('Installing.');
  run('npm ci --no-audit --no-fund');
} else {
  run('node --import tsx scripts/build.ts');
}
