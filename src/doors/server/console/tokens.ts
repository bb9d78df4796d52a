// Sign-in links and sessions. Each is a file in the home, named by the hash of its secret, so that the command line
// and the server share them and a restart signs nobody out.

import { mkdirSync, readdirSync, readFileSync, rmSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { randomHex, sha256Hex } from '../../../core/pure.js';
import { replaceFile } from '../../../services/files/replace.js';
import type { Home } from '../../../services/home/open.js';
import type { Employee } from '../../../services/sign-in/membership.js';

const hour = 3_600_000;

export class Tokens<Value> {
  readonly #folder: string;

  constructor(
    private readonly home: Home,
    kind: string,
    private readonly lifetime: number,
  ) {
    this.#folder = join(home.path, 'console', kind);
  }

  issue(value: Value): string {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    for (const name of readdirSync(this.#folder)) {
      const file = join(this.#folder, name);
      if (!name.endsWith('.tmp') && this.#read(file) === undefined) rmSync(file, { force: true });
    }
    const token = randomHex(32);
    replaceFile(this.#fileOf(token), JSON.stringify({ value, expires: this.home.clock() + this.lifetime }));
    return token;
  }

  find(token: string): Value | undefined {
    return this.#read(this.#fileOf(token));
  }

  /** Of two who race with one token, only one removes its file. */
  spend(token: string): Value | undefined {
    const value = this.find(token);
    try {
      unlinkSync(this.#fileOf(token));
      return value;
    } catch {
      return undefined;
    }
  }

  clear(): void {
    rmSync(this.#folder, { recursive: true, force: true });
  }

  #fileOf(token: string): string {
    return join(this.#folder, sha256Hex(token));
  }

  #read(file: string): Value | undefined {
    try {
      const { value, expires } = JSON.parse(readFileSync(file, 'utf8')) as { value: Value; expires: number };
      return this.home.clock() < expires ? value : undefined;
    } catch {
      return undefined;
    }
  }
}

/** Empty for someone who came by a link. */
export interface Session {
  readonly passkey?: { readonly id: string; readonly member: string };
  readonly employee?: Employee;
}

export const linksOf = (home: Home): Tokens<Session> => new Tokens(home, 'links', hour);

export const sessionsOf = (home: Home): Tokens<Session> => new Tokens(home, 'sessions', 12 * hour);

/** Passkeys need a host name, so a loopback address is given as localhost. */
export function consoleOrigin(url: string): string {
  const address = new URL(url);
  if (['127.0.0.1', '0.0.0.0', '[::1]', '[::]'].includes(address.hostname)) address.hostname = 'localhost';
  return address.origin;
}

/** The secret is in the fragment, which reaches no log and no link preview. */
export function signInLink(home: Home, url: string): string {
  return `${consoleOrigin(url)}/#/sign-in/${linksOf(home).issue({})}`;
}
