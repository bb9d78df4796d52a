// Installs the package as its users do, each way in an empty folder, and checks that it works. Where no prebuilt SQLite
// module can be fetched, each install compiles one for minutes, so this is not part of `npm test`.
import { execFileSync } from 'node:child_process';
import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

const root = resolve(import.meta.dirname, '..');
const scratch = mkdtempSync(join(tmpdir(), 'mandate-package-'));
const { name, exports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')) as {
  name: string;
  exports: Record<string, unknown>;
};

function run(folder: string, [program = '', ...args]: readonly string[], env = process.env): string {
  return execFileSync(program, args, { cwd: folder, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
}

function expect(holds: boolean, promise: string): void {
  if (!holds) throw new Error(`Not true: ${promise}.`);
  console.log(`  ${promise}`);
}

function emptyFolder(stage: string): string {
  mkdirSync(join(scratch, stage));
  return join(scratch, stage);
}

let packed: string | undefined;

function tarball(): string {
  packed ??= run(root, ['npm', 'pack', '--silent', '--pack-destination', scratch]).trim().split('\n').at(-1);
  return join(scratch, packed ?? '');
}

/** Returns the names of the packages that it brought. */
function npmInstall(folder: string, args: readonly string[]): string[] {
  const started = performance.now();
  run(folder, ['npm', 'install', '--prefix', folder, '--no-audit', '--no-fund', '--loglevel=error', ...args]);
  const seconds = Math.round((performance.now() - started) / 1000);
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  const megabytes = (some: string[]): number =>
    Math.round(some.reduce((sum, file) => sum + lstatSync(file).size, 0) / 1e6);
  const packages = files.flatMap((file) => /node_modules\/((?:@[^/]+\/)?[^/]+)\/package\.json$/.exec(file)?.[1] ?? []);
  console.log(`  ${packages.length} packages, ${megabytes(files)} MB, ${seconds} s`);
  return packages;
}

/** Runs the installed command for a new user, in a project of theirs. */
function asNewUser(folder: string, command: string): { user: string; mandate(...args: string[]): string } {
  const [user, project] = [join(folder, 'user'), join(folder, 'user/project')];
  mkdirSync(project, { recursive: true });
  const env = { HOME: user, PATH: `${dirname(process.execPath)}:/usr/bin:/bin` };
  return { user, mandate: (...args) => run(project, [join(folder, command), ...args], env) };
}

function checkLibrary(folder: string): void {
  const { mandate } = asNewUser(folder, 'node_modules/.bin/mandate');
  expect(JSON.parse(mandate('demo', '--json')).stolen === 0, 'the demo runs, and nothing is stolen');
  // An adapter needs its framework, which is the user's to install.
  const entries = Object.keys(exports).filter((entry) => !/\.json$|\/(ai|langchain|openai-agents)$/.test(entry));
  const imports = entries.map((entry, at) => `export * as entry${at} from '${join(name, entry)}';\n`).join('');
  for (const file of ['use.mjs', 'use.mts']) writeFileSync(join(folder, file), imports);
  run(folder, [process.execPath, 'use.mjs']);
  const types = ['--typeRoots', join(root, 'node_modules/@types'), '--types', 'node'];
  const strict = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', ...types];
  run(folder, [join(root, 'node_modules/.bin/tsc'), ...strict, 'use.mts']);
  console.log(`  ${entries.length} exports load and type-check`);
}

const stages: Readonly<Record<string, (folder: string) => void>> = {
  lint(folder) {
    const tool = (spec: string, ...args: string[]): string => run(folder, ['npx', '--yes', spec, ...args]);
    console.log(`  the tarball is ${(lstatSync(tarball()).size / 1e6).toFixed(1)} MB`);
    tool('publint@0.3', '--strict', tarball());
    tool('@arethetypeswrong/cli@0.18', '--profile', 'esm-only', tarball());
    console.log('  publint and are-the-types-wrong find nothing');
  },

  tarball(folder) {
    npmInstall(folder, [tarball()]);
    checkLibrary(folder);
  },

  gateway(folder) {
    const packages = npmInstall(folder, ['--omit=optional', tarball()]);
    const heavy = packages.filter((each) =>
      /^(viem|@foundry-rs|@x402|@account-abstraction|playwright|@huggingface)/.test(each),
    );
    expect(heavy.length === 0, 'it brings no chain, model or browser');
    const { user, mandate } = asNewUser(folder, 'node_modules/.bin/mandate');
    const file = join(user, '.claude.json');
    const files = { command: join(root, 'node_modules/.bin/mcp-server-filesystem'), args: [user] };
    const settings = JSON.stringify({ mcpServers: { files } });
    writeFileSync(file, settings);
    mandate('install');
    expect(mandate('doctor').includes('Doors proved: 2.'), 'install and doctor prove a gateway and a hook');
    mandate('uninstall');
    expect(readFileSync(file, 'utf8') === settings, 'uninstall restores the settings');
  },

  git(folder) {
    npmInstall(folder, [`git+${pathToFileURL(root).href}#${run(root, ['git', 'rev-parse', 'HEAD']).trim()}`]);
    checkLibrary(folder);
  },

  python(folder) {
    run(folder, ['python3', '-m', 'venv', '.']);
    run(folder, [join(folder, 'bin/pip'), 'install', '--quiet', '--disable-pip-version-check', join(root, 'python')]);
    const found = run(folder, [join(folder, 'bin/python'), '-c', 'import proof_of_mandate as m; print(m.__file__)']);
    expect(existsSync(join(dirname(found.trim()), 'py.typed')), 'the client installs from its folder, with its types');
  },
};

const named = process.argv.slice(2);
for (const stage of named.length > 0 ? named : Object.keys(stages)) {
  console.log(stage);
  try {
    const check = stages[stage];
    if (!check) throw new Error(`That is not one of ${Object.keys(stages).join(', ')}.`);
    check(emptyFolder(stage));
  } catch (error) {
    const { message, stdout } = error as Error & { stdout?: string };
    console.log(`  FAILED: ${message}\n${stdout ?? ''}`);
    process.exitCode = 1;
  }
}
if (process.exitCode) console.log(`The folders are kept in ${scratch}.`);
else rmSync(scratch, { recursive: true });
