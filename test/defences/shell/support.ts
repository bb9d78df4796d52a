import { execFile, execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { vi } from 'vitest';
import { issueMandate } from '../../../src/services/issuing/issue.js';
import { scratchHome } from '../../support/home.js';
import { projectRoot } from '../../support/outside.js';

export const linesOf = (fixture: string) =>
  readFileSync(join(import.meta.dirname, 'fixtures', fixture), 'utf8')
    .split('\n')
    .filter((line) => line && !line.startsWith('#'))
    .map((line) => line.replaceAll('⏎', '\n'));

export const template = readFileSync(join(projectRoot, 'templates/coding-agent.yaml'), 'utf8');

/** A project under the coding-agent template, or another mandate of that name, with a user's home of its own. */
export async function codingProject({ mandate = template } = {}) {
  const scratch = await scratchHome();
  const user = join(dirname(scratch.folder), 'user');
  mkdirSync(user);
  vi.stubEnv('HOME', user);
  vi.stubEnv('MANDATE_HOME', scratch.path);
  scratch.env.HOME = user;
  await issueMandate(scratch.home, { file: scratch.write('mandate.yaml', mandate) });
  const guard = await scratch.guard('coding-agent');
  const session = guard.session({ id: 'conversation' });
  const bash = (command: string, cwd = scratch.folder) => ({ tool: 'Bash', args: { command }, cwd });

  /** Sends one event of Claude Code through the built command. */
  const hook = async (event: object, host = 'claude-code', ...more: string[]) => {
    const input = JSON.stringify({ session_id: 'conversation', cwd: scratch.folder, ...event });
    const result = await scratch.cli(['hook', host, 'coding-agent', '--hold', '0', ...more], { input });
    return { ...result, answer: result.stdout ? JSON.parse(result.stdout) : undefined };
  };
  return { ...scratch, user, session, bash, hook, check: (command: string) => session.check(bash(command)) };
}

export type Project = Awaited<ReturnType<typeof codingProject>>;

/** Really runs a command, as the agent's shell tool would. */
export function runShell(command: string, cwd: string, env: NodeJS.ProcessEnv = process.env) {
  return new Promise<string>((resolve) => {
    // Node's pipes are sockets, and an outermost bash that reads one takes itself for a remote login.
    const options = { cwd, env: { ...env, SHLVL: '2' } };
    execFile('bash', ['--norc', '-c', command], options, (_, out, errors) => resolve(out + errors)).stdin?.end();
  });
}

/** A PATH with a bare Python first. An installed package may import `struct` at start-up, before a planted one is in reach. */
export function pythonFirst() {
  const folder = mkdtempSync(join(tmpdir(), 'python-'));
  execFileSync('python3', ['-m', 'venv', '--without-pip', folder]);
  return { PATH: `${folder}/bin:${process.env.PATH}`, dispose: () => rmSync(folder, { recursive: true }) };
}
