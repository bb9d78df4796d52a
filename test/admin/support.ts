import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { parseSettings } from '../../src/admin/settings/rewrite.js';
import { jsonLines, scratchHome } from '../support/home.js';

export const fixture = (name: string) => readFileSync(join(import.meta.dirname, 'fixtures', name), 'utf8');

/** A user with a home folder and a project of their own, both with a blank in their path. */
export async function scratchUser() {
  const scratch = await scratchHome();
  const user = join(dirname(scratch.folder), 'My Tools');
  const project = scratch.folder;
  mkdirSync(user);
  const moved = { XDG_CONFIG_HOME: '', CLAUDE_CONFIG_DIR: '', CODEX_HOME: '', GEMINI_CLI_HOME: '' };
  const env = { HOME: user, ...moved };
  /** `~/NAME` is in the home folder, and any other name in the project. */
  const pathOf = (name: string) => (name.startsWith('~/') ? join(user, name.slice(2)) : join(project, name));
  const mandate = (args: string[], more: Record<string, string> = {}) =>
    scratch.cli(args, { env: { ...env, ...more } });
  return {
    ...scratch,
    user,
    project,
    place: { user, project, env: { PATH: process.env.PATH }, platform: 'linux' as const },
    pathOf,
    mandate,
    save(name: string, content: string | Uint8Array | object) {
      const isText = typeof content === 'string' || content instanceof Uint8Array;
      mkdirSync(dirname(pathOf(name)), { recursive: true });
      writeFileSync(pathOf(name), isText ? content : JSON.stringify(content, null, 2));
    },
    text: (name: string) => readFileSync(pathOf(name), 'utf8'),
    read: (name: string): any => parseSettings(name, readFileSync(pathOf(name), 'utf8')),
    /** Every folder, and the bytes of every file, of the user and the project. */
    snapshot: () =>
      Object.fromEntries(
        [user, project]
          .flatMap((root) => readdirSync(root, { recursive: true, withFileTypes: true }))
          .map((entry) => [join(entry.parentPath, entry.name), entry.isDirectory()] as const)
          .map(([path, isFolder]) => [relative(dirname(user), path), isFolder || readFileSync(path, 'latin1')]),
      ),
    async doctor(args: string[] = [], more: Record<string, string> = {}) {
      const { code, stdout } = await mandate(['doctor', '--json', ...args], more);
      const findings = jsonLines(stdout);
      const about = (subject: string, topic = 'door') =>
        findings.filter((finding) => finding.subject === subject && finding.topic === topic);
      return { code, findings, about };
    },
  };
}

export type User = Awaited<ReturnType<typeof scratchUser>>;

export const entryOf = ([command, ...args]: string[]) => ({ command, args });
