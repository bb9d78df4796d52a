import type { Erasing, View } from '../../../core/index.js';
import { limit } from '../../../core/operation/index.js';
import { deleteRow, putRow, table, type Write } from '../../../core/pure.js';
import { keyOf } from '../key.js';
import { type Attachment, cleanMemory, lostMemory, type Memory, withoutValues } from '../memory.js';
import { sharedSession } from '../shared-session.js';
import { asLost, readList, writeList } from './records.js';

const shards = 64;
const idleLife = 30 * 24 * 60 * 60 * 1000;

/** In a log of format 1: which sessions there were. */
interface Shard {
  /** Each session's version. */
  readonly live: Readonly<Record<string, readonly [version: number]>>;
  /** The ends of the keys of pruned sessions. */
  readonly pruned: readonly string[];
  /** The shard itself was lost, so no session that it does not list is known to be new. */
  readonly damaged?: boolean;
}

/** A sub-agent has no memory of its own: sharing its parent's is how it inherits and hands back. */
type Stored = { readonly memory: Memory } | { readonly parent: string };

interface Listed {
  readonly value: Stored;
  /** Only in a row of format 1, which its shard vouches for. */
  readonly version?: number;
  readonly mandate: string;
  readonly id: string;
  readonly changed: number;
  /** When its oldest value was written; null while it has had none since an erasure. The first release had no such time. */
  readonly since?: number | null;
}

/** One session under one mandate. */
export interface SessionState {
  readonly mandate: string;
  /** The id of the session that holds the memory. */
  readonly id: string;
  readonly memory: Memory;
  readonly known: boolean;
  /** It is new under this mandate, and starts as it stands under a delegator's. */
  readonly inherited?: boolean;
}

/** A session with all that must be read before it can be written. */
export interface Writable extends SessionState {
  readonly now: number;
  readonly since: number;
}

const shardOf = (key: string): string => String(Number.parseInt(key.slice(0, 2), 16) % shards);

const sessionTable = table<Listed>({ name: 'session', retention: '30 days after its last change' });
/** So that a session never comes back clean. */
const prunedSessions = table<true>({ name: 'session-pruned', retention: 'for ever' });
export const attachments = table<object>({ name: 'session-part', retention: 'as long as its session holds it' });

async function readShard(view: View, name: string): Promise<Shard> {
  const shard = await readList<Shard>(view, name);
  return typeof shard === 'object' ? shard : { live: {}, pruned: [], damaged: shard === 'lost' };
}

async function readStored(view: View, key: string): Promise<Stored | undefined> {
  const row = await view.get(sessionTable, key).catch(asLost);
  if (typeof row === 'object' && row.version === undefined) return row.value;
  if (row === 'lost' || (await view.get(prunedSessions, key).catch(asLost))) return { memory: lostMemory };
  const { live, pruned, damaged } = await readShard(view, shardOf(key));
  if (row && row.version === live[key]?.[0]) return row.value;
  return live[key] || damaged || pruned.includes(key.slice(-8)) ? { memory: lostMemory } : undefined;
}

/** The session's own memory or its parent's. Only an id that was never seen is clean. */
export async function loadSession(view: View, mandate: string, session: string): Promise<SessionState> {
  let id = session;
  for (let depth = 0; depth < 32; depth++) {
    const stored = await readStored(view, keyOf(mandate, id));
    if (!stored) return { mandate, id, memory: depth === 0 ? cleanMemory : lostMemory, known: depth > 0 };
    if ('memory' in stored) return { mandate, id, memory: stored.memory, known: true };
    id = stored.parent;
  }
  return { mandate, id: session, memory: lostMemory, known: true };
}

export function attachmentKey({ mandate, id }: Pick<SessionState, 'mandate' | 'id'>, attachment: string): string {
  return `${keyOf(mandate, id)}/${attachment}`;
}

export async function deleteAttachments(view: View, key: string): Promise<Write[]> {
  const parts = await view.list(attachments, { after: `${key}/`, before: `${key}0` }).catch(asLost);
  return parts === 'lost' ? [] : parts.map((part) => deleteRow(attachments, part.key));
}

export async function writable(view: View, state: SessionState): Promise<Writable> {
  const { now } = view;
  const key = keyOf(state.mandate, state.id);
  const before = await view.get(sessionTable, key).catch(() => undefined);
  const since = before && before.since !== null ? (before.since ?? before.changed) : now;
  return { ...state, now, since };
}

function writeStored({ mandate, id, now }: Writable, value: Stored, since: number | null): Write {
  return putRow(sessionTable, keyOf(mandate, id), { value, mandate, id, changed: now, since });
}

const partsOf = ({ sources, handles }: Memory): Attachment[] => [...sources, ...handles];

/** Writes only what changed, and deletes the attachments that the new memory has let go. */
export function saveSession(state: Writable, memory: Memory): Write[] {
  if (state.known && memory === state.memory) return [];
  const kept = new Set(partsOf(memory).map(({ id }) => id));
  const saved = (parts: readonly Attachment[]): Attachment[] => parts.map(({ id, size }) => ({ id, size }));
  return [
    ...partsOf(state.memory).flatMap(({ id }) =>
      kept.has(id) ? [] : deleteRow(attachments, attachmentKey(state, id)),
    ),
    ...partsOf(memory).flatMap(({ id, unsaved }) =>
      unsaved ? putRow(attachments, attachmentKey(state, id), unsaved) : [],
    ),
    writeStored(
      state,
      { memory: { ...memory, sources: saved(memory.sources), handles: saved(memory.handles) } },
      state.since,
    ),
  ];
}

/** Drops the session's memory, for a new one or a parent's. */
export function replaceSession(state: Writable, value: Stored): Write[] {
  const parts = partsOf(state.memory).map(({ id }) => deleteRow(attachments, attachmentKey(state, id)));
  return [...parts, writeStored(state, value, state.since)];
}

async function* allSessions(view: View): AsyncGenerator<Listed> {
  for (let after: string | undefined = ''; after !== undefined; ) {
    const page: { key: string; value: Listed }[] = await view.list(sessionTable, { after, limit: 100 });
    for (const { value } of page) yield value;
    after = page.at(-1)?.key;
  }
}

/** The ids of a mandate's sessions, sub-agents aside, with the one that changed last first. */
export async function listSessions(view: View, mandate: string): Promise<{ id: string; changed: number }[]> {
  const found: { id: string; changed: number }[] = [];
  for await (const record of allSessions(view))
    if (record.mandate === mandate && 'memory' in record.value) found.push({ id: record.id, changed: record.changed });
  return found.sort((a, b) => b.changed - a.changed);
}

/** A session's values have no times of their own, so they go together, once the oldest is due. */
export async function eraseSessions(view: View, { before, sessions }: Erasing): Promise<Write[]> {
  const named = new Set<string>();
  for (const mandate of Object.keys(view.state.mandates))
    for (const id of sessions) named.add((await loadSession(view, mandate, id)).id);
  const writes: Write[] = [];
  for await (const { mandate, id, value, changed, since } of allSessions(view)) {
    const isNamed = named.has(id) && (before === undefined || since === undefined);
    if (!('memory' in value) || since === null || !(isNamed || (since ?? changed) <= (before ?? -1))) continue;
    const state = await writable(view, await loadSession(view, mandate, id));
    writes.push(...(await deleteAttachments(view, keyOf(mandate, id))));
    writes.push(writeStored(state, { memory: withoutValues(state.memory) }, null));
  }
  return writes;
}

/** Drops the memories of sessions that have long been idle, and the oldest of too many. */
export async function pruneSessions(view: View, now: number): Promise<Write[]> {
  const aging: { key: string; changed: number }[] = [];
  for await (const { mandate, id, changed } of allSessions(view))
    if (id !== sharedSession) aging.push({ key: keyOf(mandate, id), changed });
  const writes: Write[] = [];
  for (const [at, { key, changed }] of aging.sort((a, b) => b.changed - a.changed).entries()) {
    if (at < limit('sessions') && now - changed <= idleLife) continue;
    writes.push(
      deleteRow(sessionTable, key),
      putRow(prunedSessions, key, true),
      ...(await deleteAttachments(view, key)),
    );
  }
  return writes;
}

/** Lets new sessions start clean again after a shard was lost. Only a person may vouch for that. */
export async function mendShards(view: View): Promise<Write[]> {
  const writes: Write[] = [];
  for (let at = 0; at < shards; at++) {
    const shard = await readShard(view, String(at));
    if (shard.damaged) writes.push(writeList(String(at), { ...shard, damaged: false }));
  }
  return writes;
}
