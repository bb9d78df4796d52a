// An agent's subscription login. The guard reads the agent's own file, and renews the token there as the agent would.
import { InputError, type JsonObject, limit, messageOf, quoted } from '../../core/operation/index.js';
import type { Credential } from '../../doors/broker/credential.js';
import { replaceFile } from '../../services/files/replace.js';
import { readIfThere } from '../settings/file.js';
import { parseSettings } from '../settings/rewrite.js';

export interface Tokens {
  readonly access: string;
  readonly refresh?: string;
  /** In milliseconds since 1970. */
  readonly expires?: number;
}

export interface Login {
  readonly file: string;
  /** Where tokens are renewed. */
  readonly address: string;
  client(): Readonly<Record<string, string>>;
  tokensIn(saved: JsonObject): Tokens | undefined;
  withTokens(saved: JsonObject, tokens: Tokens, answer: JsonObject): JsonObject;
}

const renewAhead = 5 * 60_000;
const retryAfter = 10_000;

export function readJson(file: string): JsonObject {
  try {
    return parseSettings(file, readIfThere(file) ?? '');
  } catch (error) {
    throw new InputError(`Nothing was started: ${quoted(file, 4096)} cannot be read, since ${messageOf(error)}.`);
  }
}

async function renew(login: Login, { refresh }: Tokens): Promise<void> {
  const reply = await fetch(login.address, {
    method: 'POST',
    redirect: 'error',
    signal: AbortSignal.timeout(limit('fetch_ms')),
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ grant_type: 'refresh_token', refresh_token: refresh, ...login.client() }),
  });
  const answer = (await reply.json().catch(() => ({}))) as JsonObject;
  const { access_token: access, refresh_token: next, expires_in: seconds } = answer;
  if (!reply.ok || typeof access !== 'string') throw new Error(`the provider answered ${reply.status}`);
  const expires = typeof seconds === 'number' ? Date.now() + seconds * 1000 : undefined;
  const tokens = { access, refresh: typeof next === 'string' ? next : refresh, expires };
  // A refresh token works once, so the agent outside needs the new one too.
  replaceFile(login.file, JSON.stringify(login.withTokens(readJson(login.file), tokens, answer), null, 2));
}

export function loginCredential(login: Login, first: Tokens, tell: (message: string) => void): Credential {
  let tokens = first;
  let refused: string | undefined;
  let tried = -Infinity;
  let renewing: Promise<void> | undefined;
  const isStale = (): boolean => tokens.access === refused || (tokens.expires ?? Infinity) < Date.now() + renewAhead;
  const reread = (): void => {
    tokens = login.tokensIn(readJson(login.file)) ?? tokens;
  };

  async function freshen(): Promise<void> {
    // Another launch, or the agent outside, may have renewed it, or be doing so.
    reread();
    if (!isStale() || tokens.refresh === undefined) return;
    const fault = await renew(login, tokens).catch(messageOf);
    reread();
    if (fault && isStale()) throw new Error(fault);
  }

  return {
    async value() {
      if (isStale() && performance.now() - tried >= retryAfter) {
        tried = performance.now();
        renewing = freshen().catch((error) =>
          tell(`The login could not be renewed (${messageOf(error)}). If that goes on, log in again outside a launch.`),
        );
      }
      await renewing;
      return tokens.access;
    },
    refused() {
      refused = tokens.access;
    },
  };
}
