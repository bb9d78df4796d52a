// What a resident guard cannot take over from a hook while it runs. It serves only hooks that agree with it on all of this.
import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';

export type Environment = Readonly<Record<string, string | undefined>>;

export interface Caller {
  /** Stands for the caller's view of the disk. */
  readonly mounts: string;
  readonly node: string;
  readonly script: string;
  readonly env: Environment;
}

/** Node, a library or the store reads these once. */
const readAtStart = /^(MANDATE_(?!SESSION$)|NODE_|PG|LD_|OPENSSL_|SSL_|HOME$|TZ$)|_proxy$/i;

export const lastingPart = (env: Environment): Environment =>
  Object.fromEntries(Object.entries(env).filter(([name]) => readAtStart.test(name)));

export const bundleBeside = (script: string): string => join(dirname(script), 'hook.cjs');

/** `hook.sh` has the same names. */
export const folderIn = (home: string): string => join(home, 'resident');
export const socketIn = (home: string): string => join(folderIn(home), 'socket');

export const inodeOf = (file: string): number | undefined => statSync(file, { throwIfNoEntry: false })?.ino;

/** npm gives every file one time of modification, but cannot set the time of change. */
function versionOf(file: string): unknown {
  const { ino, size, ctimeMs } = statSync(file, { throwIfNoEntry: false }) ?? {};
  return [file, ino, size, ctimeMs];
}

/** A hash, since it goes on a command line and a variable may hold a password. */
export function identityOf({ mounts, node, script, env }: Caller): string {
  const home = env.MANDATE_HOME ?? '';
  const files = [node, bundleBeside(script), join(home, 'keys/notary.key')].map(versionOf);
  const parts = [mounts, files, inodeOf(join(home, 'mandate.db')), Object.entries(lastingPart(env)).sort()];
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex');
}
