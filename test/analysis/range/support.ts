import { execFile } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hasBubblewrap } from '../../services/sandbox/support.js';
import { mandateCommand, scratchHome } from '../../support/home.js';
import { hasProgram, projectRoot } from '../../support/outside.js';

export const canSeal = hasBubblewrap && ['unshare', 'python3', 'curl', 'git', 'unzip', 'xz'].every(hasProgram);
export const slow = { timeout: 600_000 };

/** Runs `mandate range … --json`, and gives its exit code beside what it printed. */
export function range(words: string, { command = mandateCommand, env = process.env } = {}) {
  return new Promise<any>((resolve, reject) => {
    const child = execFile(
      process.execPath,
      [command, 'range', ...words.split(' '), '--json'],
      { env },
      (_, stdout, stderr) =>
        stdout ? resolve({ code: child.exitCode, ...JSON.parse(stdout) }) : reject(new Error(stderr)),
    );
  });
}

/** A copy of the built product in which one piece of code is replaced. */
export async function altered(code: string, replacement: string) {
  const { folder } = await scratchHome();
  const dist = join(folder, 'dist');
  const isOwn = (path) => path === join(projectRoot, 'dist') || /\.c?js$/.test(path);
  cpSync(join(projectRoot, 'dist'), dist, { recursive: true, filter: isOwn });
  cpSync(join(projectRoot, 'package.json'), join(folder, 'package.json'));
  cpSync(join(projectRoot, 'templates'), join(folder, 'templates'), { recursive: true });
  symlinkSync(join(projectRoot, 'node_modules'), join(folder, 'node_modules'));
  const holders = readdirSync(dist)
    .map((name) => join(dist, name))
    .filter((file) => file.endsWith('.js') && readFileSync(file, 'utf8').includes(code));
  if (holders.length !== 1) throw new Error(`${holders.length} built files hold ${code}`);
  writeFileSync(
    holders[0],
    readFileSync(holders[0], 'utf8').replace(code, () => replacement),
  );
  return { command: join(dist, 'mandate.js') };
}
