import {
  digestOf,
  indexPages,
  Snapshot,
  type Source,
  signedMandates,
  Transaction,
  unchecked,
} from '../../core/index.js';
import { Failure } from '../../core/operation/index.js';

export const isTampered = (read: Promise<unknown>): Promise<boolean> =>
  read.then(
    () => false,
    (error) => (error instanceof Failure && error.code === 'store_tampered') || Promise.reject(error),
  );

const limit = 256;

export interface Damage {
  readonly name: string;
  /** The rows that are missing, edited or an older copy. Undefined when the table's index is what is damaged. */
  readonly keys?: readonly string[];
}

async function damagedKeys(view: Snapshot, name: string): Promise<string[]> {
  const [table, keys] = [{ name, retention: '' }, [] as string[]];
  for (let after: string | undefined = ''; after !== undefined; ) {
    const entries = await view.indexOf(name).list({ after, limit });
    for (const [key] of (await isTampered(view.list(table, { after, limit }))) ? entries : [])
      if (await isTampered(view.get(table, key))) keys.push(key);
    after = entries[limit - 1]?.[0];
  }
  return keys;
}

export async function damagedTables(source: Source): Promise<Damage[]> {
  const [view, damaged] = [new Snapshot(source), [] as Damage[]];
  for (const name of Object.keys(view.state.tables ?? {})) {
    const keys = damagedKeys(view, name);
    if (await isTampered(keys)) damaged.push({ name });
    else if ((await keys).length > 0) damaged.push({ name, keys: await keys });
  }
  return damaged;
}

/** Makes a table's index anew, from the rows that the store has and whose seals hold. */
async function reindex(draft: Transaction, { reader, seal }: Source, name: string): Promise<void> {
  for (const { key } of await reader.records(indexPages.name, { after: `${name} `, before: `${name}!` }))
    draft.delete(indexPages, key);
  for (const { key, value } of await reader.records(name, {})) {
    if (seal.close(name, key, unchecked(value)) === value) draft.vouch(name, key, digestOf(unchecked(value)));
    else draft.delete({ name, retention: '' }, key);
  }
}

/** No log works without its mandates, and the receipt of each issue holds a copy. */
async function recoverMandates(draft: Transaction): Promise<void> {
  for await (const { body, values } of draft.history()) {
    const signed = body.kind === 'mandate' && values<{ mandate: unknown }>()?.mandate;
    if (signed) draft.put(signedMandates, body.mandate, signed);
  }
}

/** A commit in the making that leaves nothing damaged. What the damaged rows recorded is forgotten. */
export async function withoutDamage(source: Source): Promise<Transaction> {
  const damaged = await damagedTables(source);
  const lostRoots = damaged.flatMap(({ name, keys }) => (keys ? [] : [[name, undefined]]));
  const { head } = source;
  // A log of format 1 cannot be upgraded while a row is not of the version that `shards` names.
  const state = {
    ...head.state,
    shards: undefined,
    tables: { ...head.state.tables, ...Object.fromEntries(lostRoots) },
  };
  const draft = new Transaction({ ...source, head: { ...head, state } });
  for (const { name, keys } of damaged) {
    if (!keys) await reindex(draft, source, name);
    for (const key of keys ?? []) draft.delete({ name, retention: '' }, key);
    if (name === signedMandates.name) await recoverMandates(draft);
  }
  return draft;
}
