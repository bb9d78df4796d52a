// Runs test/doors/frameworks on the oldest versions that package.json claims, and on the newest that install.
// Arguments name the sets to run. The default is all.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const manifestIn = (folder: string) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));

const { peerDependencies, devDependencies } = manifestIn('.');
const ranges: Record<string, string> = { langchain: devDependencies.langchain, ...peerDependencies };
const frameworks = [
  'ai',
  '@openai/agents',
  '@openai/agents-core',
  '@langchain/core',
  '@langchain/langgraph',
  'langchain',
];

const oldest = frameworks.map((name) => `${name}@${/\d+\.\d+\.\d+/.exec(ranges[name] ?? '')}`);
const chosen = process.argv.slice(2);

const sets = {
  oldest,
  // The AI SDK is claimed in two major versions.
  'oldest-7': [...oldest.slice(1), 'ai@7.0.0'],
  newest: [...frameworks, '@ai-sdk/code-mode'].map((name) => `${name}@latest`),
};

for (const [age, packages] of Object.entries(sets)) {
  if (chosen.length > 0 && !chosen.includes(age)) continue;
  // A copy of the source finds these versions beside it, and every other package in the project's own folder above.
  const folder = resolve('.cache/frameworks', age);
  for (const stale of ['src', 'test', 'package-lock.json'])
    rmSync(join(folder, stale), { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  for (const part of ['src', 'test', 'tsconfig.json']) cpSync(part, join(folder, part), { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{ "private": true, "type": "module" }');
  const test = { setupFiles: 'test/support/seed.ts', testTimeout: 120_000, maxWorkers: 2 };
  writeFileSync(join(folder, 'vitest.config.js'), `export default ${JSON.stringify({ test })};`);
  // Code mode names one exact version of `ai` as its peer, which is seldom the newest.
  const flags = ['--legacy-peer-deps', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  execFileSync('npm', ['install', '--prefix', folder, ...flags, ...packages], { stdio: 'inherit' });

  const versions = frameworks.map((name) => `${name} ${manifestIn(join(folder, 'node_modules', name)).version}`);
  console.log(`The ${age} versions: ${versions.join(', ')}`);
  const vitest = [resolve('node_modules/vitest/vitest.mjs'), 'run', 'test/doors/frameworks'];
  if (spawnSync(process.execPath, vitest, { cwd: folder, stdio: 'inherit' }).status !== 0) process.exitCode = 1;
}
