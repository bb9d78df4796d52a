import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { hookCommand } from '../src/doors/hooks/settings.js';

export const script = resolve(import.meta.dirname, '../dist/mandate.js');

export interface Hooked {
  readonly project: string;
  readonly home: string;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The command that install writes. */
  readonly installed: string;
  /** Runs a program in the project, and returns what it prints. */
  run(words: readonly string[], input?: string): string;
  event(name: string, tool: string, input: object): string;
}

/** A project under the coding-agent template. Its resident guard ends when `folder` is removed. */
export function hookedProject(folder: string): Hooked {
  const [project, home, user] = [join(folder, 'project'), join(folder, 'home'), join(folder, 'user')];
  // With NODE_EXTRA_CA_CERTS, every Node process first reads the certificates, which flatters any ratio to bare Node.
  const env = { PATH: process.env.PATH, HOME: user, MANDATE_HOME: home };
  const run: Hooked['run'] = ([program = '', ...args], input = '') => {
    const { status, stdout, stderr } = spawnSync(program, args, { cwd: project, env, input, encoding: 'utf8' });
    if (status !== 0) throw new Error(stderr);
    return stdout;
  };
  for (const path of [project, user]) mkdirSync(path);
  writeFileSync(join(project, 'mandate.yaml'), run([process.execPath, script, 'template', 'coding-agent']));
  run([process.execPath, script, 'issue', 'mandate.yaml']);
  const call = { session_id: 'bench', cwd: project, tool_response: 'Done.' };
  return {
    ...{ project, home, env, run },
    installed: hookCommand('claude-code', 'coding-agent', { command: [process.execPath, script], home }),
    event: (hook_event_name, tool_name, tool_input) =>
      JSON.stringify({ ...call, hook_event_name, tool_name, tool_input }),
  };
}
