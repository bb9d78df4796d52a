// A throwaway PostgreSQL server, which listens only on a socket in its own folder.
import { execFileSync } from 'node:child_process';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

const debian = '/usr/lib/postgresql';

export function startPostgres() {
  const programs = [
    ...(process.env.PATH ?? '').split(delimiter),
    ...(existsSync(debian) ? readdirSync(debian).map((version) => join(debian, version, 'bin')) : []),
  ].find((folder) => existsSync(join(folder, 'initdb')));
  if (!programs) throw new Error('This example needs PostgreSQL. Install it, and put `initdb` on the PATH.');
  const folder = mkdtempSync(join(tmpdir(), 'support-pg-'));
  // PostgreSQL refuses to run as root.
  const idOf = (/** @type {string} */ flag) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  const user = process.getuid?.() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  /** @type {(program: string, ...args: string[]) => unknown} */
  const run = (program, ...args) =>
    execFileSync(join(programs, program), ['-D', join(folder, 'data'), ...args], { ...user, cwd: folder });
  run('initdb', '-U', 'shop', '-A', 'trust', '-E', 'UTF8', '--locale', 'C', '--no-sync');
  run('pg_ctl', 'start', '-w', '-l', join(folder, 'log'), '-o', `-k ${folder} -c listen_addresses=`);
  return {
    urlOf: (/** @type {string} */ database) => `postgres://shop@/${database}?host=${folder}`,
    stop() {
      run('pg_ctl', 'stop', '-w', '-m', 'immediate');
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
