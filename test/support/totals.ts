import { relative } from 'node:path';
import type { Reporter, TestModule } from 'vitest/node';
import { hasProgram, hasShared, projectRoot } from './outside.js';
import { hasPostgres } from './postgres.js';

/** Debian's packages, by a program that each brings. */
const packages = {
  bwrap: 'bubblewrap',
  chromium: 'chromium',
  curl: 'curl',
  'firefox-esr': 'firefox-esr',
  git: 'git',
  go: 'golang-go',
  jq: 'jq',
  make: 'make',
  openssl: 'openssl',
  pgbouncer: 'pgbouncer',
  ps: 'procps',
  python3: 'python3-venv',
  'redis-server': 'redis-server',
  rg: 'ripgrep',
  socat: 'socat',
  tmux: 'tmux',
  unzip: 'unzip',
  wget: 'wget',
};

function remedies() {
  const missing = Object.entries(packages).flatMap(([program, name]) => (hasProgram(program) ? [] : name));
  if (!hasPostgres) missing.push('postgresql');
  return [
    ...(missing.length > 0 ? [`Some need programs. On Debian: apt install ${missing.join(' ')}`] : []),
    ...(hasShared ? [] : ['Some read public data from ../shared. CONTRIBUTING.md says where each set comes from.']),
    'The sandbox tests need Linux with user namespaces.',
  ];
}

/** Prints what was skipped, and one line of totals. With TEST_NO_SKIPS set, a skipped test fails the run. */
export default class Totals implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]) {
    const tests = (state, among = modules) => among.flatMap((module) => [...module.children.allTests(state)]);
    const skipped = tests('skipped');
    if (skipped.length > 0) {
      console.log(process.env.TEST_NO_SKIPS ? 'Skipped, which fails this run:' : 'Skipped:');
      for (const module of modules) {
        const [first, ...more] = tests('skipped', [module]);
        const others = more.length > 0 ? `, and ${more.length} more` : '';
        if (first) console.log(`  ${relative(projectRoot, module.moduleId)}: ${first.name}${others}`);
      }
      console.log(remedies().join('\n'));
      if (process.env.TEST_NO_SKIPS) process.exitCode = 1;
    }
    console.log(`${tests('passed').length} passed, ${tests('failed').length} failed, ${skipped.length} skipped`);
  }
}
