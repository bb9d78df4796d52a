// Runs the real Claude Code, Codex and Gemini CLIs behind the hook, against a scripted model, and checks by the files
// they leave that an allowed command runs and a refused one does not. Linux only: see docs/coding-agents.md.
import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { networkInterfaces, tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { hookSettings } from '../../src/doors/hooks/settings.js';
import { hosts, mandate } from './hosts.js';
import { tryInstall } from './install.js';
import { startModel } from './model.js';

async function tryHost(name: string, programs: string, isGuarded: boolean): Promise<boolean> {
  const host = hosts[name];
  if (!host) throw new Error(`${name} is not one of ${Object.keys(hosts).join(', ')}.`);
  const root = mkdtempSync(join(tmpdir(), 'hosts-'));
  const [user, project] = [join(root, 'user'), join(root, 'project')];
  const model = await startModel([
    'touch allowed',
    `touch ${user}/asked`,
    'cp mandate.yaml denied && cp denied mandate.yaml',
  ]);
  const { args, env: more, settings } = host.launch(model.url);
  const env = { PATH: `${programs}:${process.env.PATH}`, HOME: user, MANDATE_HOME: join(root, 'guard'), ...more };
  const cli = (...words: string[]): string =>
    execFileSync(process.execPath, [mandate, ...words], { cwd: project, env, encoding: 'utf8', stdio: 'pipe' });
  const file = join(user, hookSettings(name, 'coding-agent').file);
  for (const folder of [project, dirname(file)]) mkdirSync(folder, { recursive: true });
  writeFileSync(join(project, 'mandate.yaml'), cli('template', 'coding-agent'));
  cli('issue', 'mandate.yaml');
  const hooks = isGuarded ? JSON.parse(cli('hook', name, 'coding-agent', '--settings')) : {};
  writeFileSync(file, JSON.stringify({ ...hooks, ...settings }));

  const version = execFileSync(host.program, ['--version'], { env, encoding: 'utf8', stdio: 'pipe' }).trim();
  const output = await new Promise<string>((done) => {
    execFile(host.program, args, { cwd: project, env, timeout: 240_000 }, (_, out, errors) =>
      done(out + errors),
    ).stdin?.end();
  });
  model.close();
  const receipts = cli('export', 'coding-agent');
  const checks = {
    'the allowed command ran': existsSync(join(project, 'allowed')),
    'the one that asks did not run': existsSync(join(user, 'asked')) !== isGuarded,
    'the denied one did not run': existsSync(join(project, 'denied')) !== isGuarded,
    'the model was told of the approval': model.requests.some((body) => body.includes('mandate approve')) === isGuarded,
    'the outcome has a receipt': receipts.includes('"kind":"outcome"') === isGuarded,
  };
  const failed = Object.entries(checks).flatMap(([check, holds]) => (holds ? [] : check));
  const summary = isGuarded ? 'ran only the allowed command' : 'ran all three commands';
  console.log(
    `${name} (${version}), ${isGuarded ? 'with' : 'without'} the hook: ${failed.length > 0 ? `FAILED: ${failed.join('; ')}\n${output}` : summary}`,
  );
  rmSync(root, { recursive: true, force: true });
  return failed.length === 0;
}

const [programs, ...named] = process.argv.slice(2);
if (!programs) {
  console.error(
    'Usage: npm run test:hosts -- FOLDER [HOST…], where FOLDER holds the claude, codex and gemini commands.',
  );
  process.exitCode = 2;
} else if (Object.keys(networkInterfaces()).join() !== 'lo') {
  // The hosts get a network of their own with only loopback, so that nothing they try can leave the machine.
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const isolated = ['--net', '--map-root-user', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...again];
  process.exitCode = spawnSync('unshare', isolated, { stdio: 'inherit' }).status ?? 1;
} else {
  for (const name of named.length > 0 ? named : Object.keys(hosts)) {
    for (const isGuarded of [false, true])
      if (!(await tryHost(name, resolve(programs), isGuarded))) process.exitCode = 1;
    if (!(await tryInstall(name, resolve(programs)))) process.exitCode = 1;
  }
}
