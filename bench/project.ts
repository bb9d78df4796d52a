import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** A committed project with 20 files to a folder and its objects loose, which doubles the files to look at. */
export function makeProject(project: string, files: number): (...args: string[]) => unknown {
  for (let at = 0; at < files; at += 1) {
    const parent = join(project, `package${Math.floor(at / 400)}`, `part${Math.floor(at / 20)}`);
    mkdirSync(parent, { recursive: true });
    writeFileSync(join(parent, `file${at}.ts`), `export const value = ${at};\n`.repeat(150));
  }
  const settings = ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.com', '-c', 'gc.auto=0'];
  const git = (...args: string[]): unknown => execFileSync('git', [...settings, ...args], { cwd: project });
  git('init', '-q');
  git('add', '-A');
  git('commit', '-qm', 'All');

  return git;
}
