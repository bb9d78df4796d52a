import { chmodSync, existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { InputError } from '../../../core/operation/index.js';
import { randomHex } from '../../../core/pure.js';

export const tokenFile = (homePath: string, mandate: string): string =>
  join(homePath, 'gateways', `${encodeURIComponent(mandate)}.token`);

/** The token in a file that only its owner can read. It is made once, so that clients' settings outlast a restart. */
export function keptToken(file: string): string {
  if (!existsSync(file)) {
    const draft = `${file}.${randomHex(4)}`;
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    try {
      writeFileSync(draft, `${randomHex(32)}\n`, { mode: 0o600, flush: true });
      // Unlike a rename, this fails when another gateway was first, whose token then holds for both.
      linkSync(draft, file);
    } catch (error) {
      if (!existsSync(file)) throw error;
    } finally {
      rmSync(draft, { force: true });
    }
  }
  chmodSync(file, 0o600);
  const token = readFileSync(file, 'utf8').trim();
  if (!token) throw new InputError(`${file} holds no token. Delete it, and the gateway makes a new one.`);
  return token;
}
