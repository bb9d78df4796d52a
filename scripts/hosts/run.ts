// Runs the real Claude Code, Codex and Gemini CLIs behind the hook, against a scripted model, and checks by the files
// they leave that an allowed command runs and a refused one does not. Linux only: see docs/coding-agents.md.
import { execFile, execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { hookSettings } from '../../src/doors/hooks/settings.js';
import { tryApproval } from './approval.js';
import { tryHold, tryPrompts } from './asking.js';
import { hostileTrials } from './hostile.js';
import { hosts, mandate, unlaunched } from './hosts.js';
import { tryInstall } from './install.js';
import { isIsolated } from './internet.js';
import { launchTrials } from './launch.js';
import { tryLists } from './lists.js';
import { startModel } from './model.js';
import { tryUnlaunched } from './plain.js';
import { tryRoutes } from './routes.js';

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
  const hooks = isGuarded ? JSON.parse(cli('hook', name, 'coding-agent', '--hold', '0', '--settings')) : {};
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
    'its transcript replays': name === 'gemini' || /Transcripts: 1.* asked: 1,.*unreadable: 0/.test(cli('replay')),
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

const { values, positionals } = parseArgs({ options: { only: { type: 'string' } }, allowPositionals: true });
const [programs, ...named] = positionals;
const trials: Readonly<Record<string, (name: string, programs: string) => Promise<boolean>>> = {
  unguarded: (name, folder) => tryHost(name, folder, false),
  hook: (name, folder) => tryHost(name, folder, true),
  console: tryApproval,
  install: tryInstall,
  prompts: tryPrompts,
  hold: tryHold,
  routes: tryRoutes,
  lists: tryLists,
  ...launchTrials,
  // They take minutes, so they run only when they are asked for.
  ...(values.only && hostileTrials),
};
if (!programs) {
  console.error(
    `Usage: npm run test:hosts -- FOLDER [HOST…] [--only ${Object.keys(trials).join(',')}], where FOLDER holds the hosts' commands.`,
  );
  process.exitCode = 2;
} else if (isIsolated()) {
  for (const name of named.length > 0 ? named : Object.keys({ ...hosts, ...unlaunched })) {
    for (const [trial, passes] of Object.entries(
      name in unlaunched ? { hook: tryUnlaunched, lists: tryLists } : trials,
    )) {
      if (values.only && !values.only.split(',').some((word) => `${trial}-`.startsWith(`${word}-`))) continue;
      if (!(await passes(name, resolve(programs)))) process.exitCode = 1;
    }
  }
}
