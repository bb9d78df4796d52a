import type { Erasing } from '../../../core/call/defence.js';
import { table } from '../../../core/journal/table.js';
import type { Draft, View } from '../../../core/journal/view.js';
import { limit } from '../../../core/operation/limits.js';
import { cleanMemory, lostMemory, type Memory, withoutValues } from '../memory.js';
import { sharedSession } from '../shared-session.js';
import { keyOf, nextVersion, readAnchored, type Versioned, writeAnchored } from './records.js';

const shards = 64;
const prunedPerShard = 1024;
const idleLife = 30 * 24 * 60 * 60 * 1000;

/** Which sessions exist, so that a missing record is never taken for a new session. */
interface Shard {
  /** Each session's version, and when it last changed; null for one that is never pruned. */
  readonly live: Readonly<Record<string, readonly [version: number, changed: number | null]>>;
  /** The ends of the keys of pruned sessions. */
  readonly pruned: readonly string[];
  /** The shard itself was lost, so no session that it does not list is known to be new. */
  readonly damaged?: boolean;
}

/** A sub-agent has no memory of its own: sharing its parent's is how it inherits and hands back. */
type Stored = { readonly memory: Memory } | { readonly parent: string };

type Listed = Versioned<Stored> & {
  readonly mandate: string;
  readonly id: string;
  readonly changed: number;
  /** When its oldest value was written; null while it has had none since an erasure. The first release had no such time. */
  readonly since?: number | null;
};

/** One session under one mandate. */
export interface SessionState {
  readonly mandate: string;
  /** The id of the session that holds the memory. */
  readonly id: string;
  readonly memory: Memory;
  readonly known: boolean;
}

const shardOf = (key: string): string => String(Number.parseInt(key.slice(0, 2), 16) % shards);
const endOf = (key: string): string => key.slice(-8);

const sessionTable = table<Listed>({ name: 'session', retention: '30 days after its last change' });
export const attachments = table<object>({ name: 'session-part', retention: 'as long as its session holds it' });

async function readShard(view: View, name: string): Promise<Shard> {
  const shard = await readAnchored<Shard>(view, name);
  return typeof shard === 'object' ? shard : { live: {}, pruned: [], damaged: shard === 'lost' };
}

async function readStored(view: View, key: string): Promise<Stored | undefined> {
  const { live, pruned, damaged } = await readShard(view, shardOf(key));
  const entry = live[key];
  if (!entry) return damaged || pruned.includes(endOf(key)) ? { memory: lostMemory } : undefined;
  const record = await view.get(sessionTable, key);
  return record?.version === entry[0] ? record.value : { memory: lostMemory };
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

async function deleteAttachments(draft: Draft, key: string): Promise<void> {
  for (const part of await draft.list(attachments, { after: `${key}/`, before: `${key}0` })) {
    draft.delete(attachments, part.key);
  }
}

async function withRoom(draft: Draft, shard: Shard): Promise<Shard> {
  const aging = Object.entries(shard.live)
    .flatMap(([key, [, changed]]) => (changed === null ? [] : [{ key, changed }]))
    .sort((a, b) => b.changed - a.changed);
  const most = Math.ceil(limit('sessions') / shards);
  const old = aging.filter(({ changed }, at) => at >= most - 1 || draft.now - changed > idleLife).map(({ key }) => key);
  for (const key of old) {
    draft.delete(sessionTable, key);
    await deleteAttachments(draft, key);
  }
  const live = Object.fromEntries(Object.entries(shard.live).filter(([key]) => !old.includes(key)));
  return { ...shard, live, pruned: [...shard.pruned, ...old.map(endOf)].slice(-prunedPerShard) };
}

async function writeStored(draft: Draft, mandate: string, id: string, value: Stored, isErased = false): Promise<void> {
  const key = keyOf(mandate, id);
  const before = await draft.get(sessionTable, key).catch(() => undefined);
  const since = isErased ? null : before && before.since !== null ? (before.since ?? before.changed) : draft.now;
  const name = shardOf(key);
  const found = await readShard(draft, name);
  const shard = found.live[key] ? found : await withRoom(draft, found);
  // The shard's version never repeats, so no record from before a reset or a pruning can pass for this one.
  const version = nextVersion(draft, name);
  draft.put(sessionTable, key, { version, value, mandate, id, changed: draft.now, since });
  writeAnchored(draft, name, {
    ...shard,
    live: { ...shard.live, [key]: [version, id === sharedSession ? null : draft.now] },
  });
}

/** Writes only what changed, and deletes the attachments that the new memory has let go. */
export async function saveSession(draft: Draft, state: SessionState, memory: Memory): Promise<void> {
  if (state.known && memory === state.memory) return;
  const kept = new Set([...memory.sources, ...memory.handles].map(({ id }) => id));
  for (const { id } of [...state.memory.sources, ...state.memory.handles]) {
    if (!kept.has(id)) draft.delete(attachments, attachmentKey(state, id));
  }
  await writeStored(draft, state.mandate, state.id, { memory });
}

/** Drops whatever is stored under this id, for a new memory or a parent's. */
export async function replaceSession(draft: Draft, mandate: string, id: string, value: Stored): Promise<void> {
  await deleteAttachments(draft, keyOf(mandate, id));
  await writeStored(draft, mandate, id, value);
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
export async function eraseSessions(draft: Draft, { before, sessions }: Erasing): Promise<void> {
  const named = new Set<string>();
  for (const mandate of Object.keys(draft.state.mandates))
    for (const id of sessions) named.add((await loadSession(draft, mandate, id)).id);
  for await (const { mandate, id, value, changed, since } of allSessions(draft)) {
    const isNamed = named.has(id) && (before === undefined || since === undefined);
    if (!('memory' in value) || since === null || !(isNamed || (since ?? changed) <= (before ?? -1))) continue;
    await deleteAttachments(draft, keyOf(mandate, id));
    // Loading it checks its version, so that an older copy of the record is not made good by being written again.
    const { memory } = await loadSession(draft, mandate, id);
    await writeStored(draft, mandate, id, { memory: withoutValues(memory) }, true);
  }
}

/** Lets new sessions start clean again after a shard was lost. Only a person may vouch for that. */
export async function mendShards(draft: Draft): Promise<void> {
  for (let at = 0; at < shards; at++) {
    const shard = await readShard(draft, String(at));
    if (shard.damaged) writeAnchored(draft, String(at), { ...shard, damaged: false });
  }
}
