// The life of a call that has an id. Frameworks enter one call many times: after a pause, on a retry, in a new process.
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { hashedKey, sortable } from '../journal/keys.js';
import { table } from '../journal/table.js';
import type { Draft, View } from '../journal/view.js';
import { frozenJson, type JsonObject, parseJson, stringifyJson } from '../operation/json.js';
import { limit } from '../operation/limits.js';
import type { CallRequest } from '../operation/operation.js';
import type { CallOptions, Finished } from './api.js';

/** One entry into a call. */
export interface Entry {
  readonly key: string;
  /** Encrypts what is kept. It comes from the call's id, which is not stored. */
  readonly secret: string;
  /** Tells this call from another that has its id. */
  readonly fingerprint: string;
  /** The arguments, if a schema changed them from what the model wrote. */
  readonly args?: object;
}

/** What the earlier entries left. Only a call that has `run` is never released again. */
export interface Life {
  readonly stage: 'free' | 'run' | 'paused' | 'not_dispatched';
  /** The latest decision, under which the call's values are kept. */
  readonly receipt: number;
  readonly fingerprint?: string;
  /** Its key among the active sessions. */
  readonly session?: string;
  /** Names the mandate and the operation that were released. */
  readonly released?: string;
  readonly approved?: boolean;
  /** Until when the release covers a further entry. */
  readonly until?: number;
}

interface Kept {
  readonly args?: JsonObject;
  readonly outcome?: Finished;
}

export const secretOf = (session: string, callId: string): string => hashedKey('kept', session, callId);

export const lives = table<Life | number>({ name: 'call', retention: 'as long as its session' });
/** For each session that gave a call an id, the end of the day of its last call. */
export const activeSessions = table<number>({
  name: 'call-session',
  retention: 'until the session was idle for 90 days',
});
const keptValues = table<{ readonly until: number; readonly hidden: string }>({
  name: 'kept',
  retention: 'for kept_ms',
  isSpent: ({ until }, { now }) => until <= now,
  unprotected: "A row is read only for the receipt that its call's life names, and releases nothing.",
});

const day = 86_400_000;

export async function noteActive(draft: Draft, session: string, entry: Entry | undefined): Promise<void> {
  if (!entry && !draft.state.tables?.[activeSessions.name]) return;
  const [key, tonight] = [hashedKey(session), Math.ceil(draft.now / day) * day];
  const last = await draft.get(activeSessions, key);
  if (last === undefined ? entry : last < tonight) draft.put(activeSessions, key, tonight);
}

export function entryOf(name: string, session: string, request: CallRequest, options: CallOptions): Entry | undefined {
  if (options.callId === undefined) return undefined;
  const { tool, server, args } = request;
  const secret = secretOf(session, options.callId);
  const fingerprintOf = (values: unknown): string => hashedKey(secret, name, tool, server, values);
  const fingerprint = fingerprintOf(frozenJson(options.written ?? args));
  const changed = options.written !== undefined && fingerprint !== fingerprintOf(args);
  return { key: hashedKey(session, options.callId), secret, fingerprint, args: changed ? args : undefined };
}

export async function lifeOf(view: View, key: string): Promise<Life | undefined> {
  const life = await view.get(lives, key);
  // The first release stored only the receipt.
  return typeof life === 'number' ? { stage: 'run', receipt: life } : life;
}

export function setLife(draft: Draft, key: string, life: Life): void {
  draft.put(lives, key, life);
}

export function forget(draft: Draft, receipt: number): void {
  draft.delete(keptValues, sortable(receipt));
}

/** Values that are too large, or not JSON, are not kept. */
export async function keep(draft: Draft, receipt: number, secret: string, values: object): Promise<void> {
  let plain: Buffer;
  try {
    plain = Buffer.from(stringifyJson(frozenJson(values)));
  } catch {
    return;
  }
  if (plain.length > limit('kept_bytes')) return;
  // The record's seal authenticates it, so the cipher need not.
  const nonce = randomBytes(16);
  const hidden = createCipheriv('aes-256-ctr', Buffer.from(secret, 'hex'), nonce).update(plain);
  const row = { until: draft.now + limit('kept_ms'), hidden: Buffer.concat([nonce, hidden]).toString('base64') };
  draft.put(keptValues, sortable(receipt), row);
}

/** What is kept of this very call. */
export async function keptOf(view: View, { key, secret, fingerprint }: Entry): Promise<Kept> {
  const life = await lifeOf(view, key);
  if (life?.fingerprint !== fingerprint) return {};
  const stored = await view.get(keptValues, sortable(life.receipt));
  if (!stored || stored.until <= view.now) return {};
  const bytes = Buffer.from(stored.hidden, 'base64');
  const cipher = createDecipheriv('aes-256-ctr', Buffer.from(secret, 'hex'), bytes.subarray(0, 16));
  return parseJson(cipher.update(bytes.subarray(16)).toString(), Infinity) as Kept;
}
