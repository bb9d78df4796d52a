// Installs and builds on a fresh clone. Plain JavaScript, because nothing is installed yet.
// With --to-run it leaves out what only the tests and checks need. With --package it also writes the types.
import { spawnSync } from 'node:child_process';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';

const installed = 'node_modules/.package-lock.json';
/** What the build and the demos use. */
const forBuilding =
  /^(esbuild|tsx|react|react-dom|lucide-react|chart\.js|micro-rsa-dsa-dh|@fontsource-variable\/.+|@safe-global\/.+|.+\/server-filesystem)$/;
const quietly = '--no-audit --no-fund --no-update-notifier --loglevel=error';

/**
 * @param {string} command
 * @param {string} [cwd]
 */
function run(command, cwd) {
  // Progress goes to standard error, so that `npm start -- --json` prints only JSON.
  const { status } = spawnSync(command, { cwd, shell: true, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

/** npm cannot install a part of the development packages, so it gets a shorter manifest beside the same lock. */
function installToRun() {
  console.error('Installing.');
  const [folder, manifest] = ['.cache/to-run', JSON.parse(readFileSync('package.json', 'utf8'))];
  const builders = Object.entries(manifest.devDependencies).filter(([name]) => forBuilding.test(name));
  const shorter = { ...manifest, devDependencies: Object.fromEntries(builders), peerDependencies: {} };
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/package.json`, JSON.stringify(shorter));
  copyFileSync('package-lock.json', `${folder}/package-lock.json`);
  run(`npm install --ignore-scripts ${quietly}`, folder);
  rmSync('node_modules', { recursive: true, force: true });
  renameSync(`${folder}/node_modules`, 'node_modules');
}

/** The flags undo what an outer npm may have been told, as in `npm install --global CLONE`. */
function installAll() {
  console.error('Installing.');
  run(`npm ci --ignore-scripts --global=false --dry-run=false --include=dev --include=optional --prefix . ${quietly}`);
}

const [isToRun, isForPackage] = ['--to-run', '--package'].map((flag) => process.argv.includes(flag));
const isWhole = existsSync('node_modules/vitest');
const isStale = !existsSync(installed) || statSync(installed).mtimeMs + 60_000 < statSync('package-lock.json').mtimeMs;
if (isToRun && !isWhole) {
  if (isStale) installToRun();
  run('node --import tsx scripts/build.ts');
} else {
  const mustInstall = !isWhole || (isStale && !isForPackage);
  if (mustInstall) installAll();
  run(mustInstall || isForPackage ? 'npm run --silent build' : 'node --import tsx scripts/build.ts');
}
