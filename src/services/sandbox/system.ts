// What the sandbox needs of the machine. PATH is not asked: it often starts in the project, where an earlier command
// could have left a program of its own.
import { spawnSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';

const folders = ['/usr/bin', '/bin', '/usr/local/bin', '/opt/homebrew/bin', '/run/current-system/sw/bin'];

export const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile();

export const words = (text: string): string[] => text.trim().split(/\s+/);

export const systemProgram = (name: string): string | undefined =>
  folders.map((folder) => join(folder, name)).find(isFile);

/** What git prints, or undefined when it fails or is not installed. It starts no program that a repository names. */
export function git(
  args: readonly string[],
  cwd = '/',
  { input, index }: { input?: Buffer; index?: string } = {},
): Buffer | undefined {
  const program = systemProgram('git');
  const { HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL } = process.env;
  const env = {
    HOME,
    XDG_CONFIG_HOME,
    GIT_CONFIG_GLOBAL,
    GIT_LITERAL_PATHSPECS: '1',
    GIT_ALLOW_PROTOCOL: '',
    GIT_INDEX_FILE: index,
  };
  const settings = { cwd, env, input, maxBuffer: 2 ** 26, timeout: 30_000 };
  const result = program
    ? spawnSync(program, ['-c', 'core.fsmonitor=false', '-c', 'core.hooksPath=/dev/null', ...args], settings)
    : undefined;
  return result?.status === 0 ? result.stdout : undefined;
}
