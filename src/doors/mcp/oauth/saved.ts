import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { OAuthClientInformationMixed, OAuthDiscoveryState, OAuthTokens } from '@modelcontextprotocol/client';
import { messageOf } from '../../../core/operation/index.js';
import { sha256Hex } from '../../../core/pure.js';
import { replaceFile } from '../../../services/files/replace.js';

export interface Login {
  readonly client?: OAuthClientInformationMixed;
  /** Whether the person registered the client, and not we. */
  readonly ownClient?: boolean;
  /** The address of a Client ID Metadata Document, which stands in for registration where a server takes one. */
  readonly clientMetadataUrl?: string;
  readonly callbackPort?: number;
  readonly discovery?: OAuthDiscoveryState;
  readonly tokens?: OAuthTokens;
  /** When to renew the access token, in milliseconds since 1970. */
  readonly renewAt?: number;
}

/** How long a change may take. A lock that is half as old again was left by a process that died. */
const longestChange = 20_000;

/** The login for one server address, in a file that only its owner can read. Several gateways may share it. */
export class SavedLogin {
  readonly file: string;

  constructor(
    homePath: string,
    readonly url: URL,
  ) {
    this.file = join(homePath, 'logins', `${sha256Hex(url.href)}.json`);
  }

  read(): Login {
    try {
      return JSON.parse(readFileSync(this.file, 'utf8'));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return {};
      // A parser's message would quote the file.
      const cause = error instanceof SyntaxError ? 'it is damaged' : messageOf(error);
      throw new Error(`Cannot read the login in ${this.file}: ${cause}. Run mandate logout, then mandate login.`);
    }
  }

  write(login: Login): void {
    mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
    replaceFile(this.file, JSON.stringify(login));
  }

  /** Runs one change of an existing login at a time, across all processes. The change must end with the signal. */
  async alone<Result>(change: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const lock = `${this.file}.lock`;
    for (;;) {
      try {
        writeFileSync(lock, '', { flag: 'wx' });
        break;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
      }
      const since = statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
      if (Math.abs(Date.now() - since) > 1.5 * longestChange) rmSync(lock, { force: true });
      else await sleep(25 + 50 * Math.random());
    }
    try {
      return await change(AbortSignal.timeout(longestChange));
    } finally {
      rmSync(lock, { force: true });
    }
  }

  forget(): void {
    rmSync(this.file, { force: true });
  }
}
