// Receipts often repeat a large value, such as a file's content or a tool's definition. The store keeps it once, until
// the last receipt that uses it is erased. Those who use the store see whole details.

import { table } from '../journal/table.js';
import { sha256Hex } from '../keys/bytes.js';
import type { Changes, LogReader, StoredEntry } from './store.js';

const shared = {
  retention: 'until the values of every receipt that uses it are erased',
  unprotected: "What is put together from it is checked against the receipt's commitment.",
};
const values = table<string>({ name: 'value', ...shared }).name;
const uses = table<number>({ name: 'value-uses', ...shared }).name;

/** Their rows have no seal, and a copy of a log makes its own. */
export const sharedTables = [values, uses];

const shortest = 2048;
/** JSON text has no control characters. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: see above
const reference = /\x01([0-9a-f]{64})/g;

const digestsIn = ({ detail }: StoredEntry): string[] =>
  [...(detail ?? '').matchAll(reference)].map(([all]) => all.slice(1));

/** Replaces each long value three levels down, where `operation.args.content` is. */
function withoutLong(json: string, referenceTo: (value: string) => string): string {
  let [rest, copied, start, depth, inString] = ['', 0, 0, 0, false];
  for (const { 0: sign, index } of json.matchAll(/\\.|["[\]{}]/g)) {
    if (inString && sign !== '"') continue;
    const opens: boolean = !inString && '"[{'.includes(sign);
    inString = opens && sign === '"';
    depth += opens ? 1 : -1;
    if (opens && depth === 4) start = index;
    if (opens || depth !== 3 || index - start < shortest) continue;
    rest += json.slice(copied, start) + referenceTo(json.slice(start, index + 1));
    copied = index + 1;
  }
  return rest + json.slice(copied);
}

export interface SharingReader extends LogReader {
  /** The changes as they are to be stored. */
  share(changes: Changes): Promise<Changes>;
}

export function sharing(raw: LogReader): SharingReader {
  return {
    ...raw,
    async entries(from, to) {
      const entries = await raw.entries(from, to);
      const found = new Map<string, string | undefined>();
      for (const digest of new Set(entries.flatMap(digestsIn))) found.set(digest, await raw.record(values, digest));
      // A value that is gone may have been erased just now, and then so was the detail.
      return ([...found.values()].includes(undefined) ? await raw.entries(from, to) : entries).map((entry) => ({
        ...entry,
        detail: entry.detail?.replace(reference, (all, digest) => found.get(digest) ?? all) ?? null,
      }));
    },
    async share(changes) {
      const counts = new Map<string, { by: number; value?: string }>();
      const count = (digest: string, by: number, value = counts.get(digest)?.value): string => {
        counts.set(digest, { by: by + (counts.get(digest)?.by ?? 0), value });
        return `\x01${digest}`;
      };
      const entries = changes.entries.map((entry) =>
        entry.detail && entry.detail.length > shortest
          ? { ...entry, detail: withoutLong(entry.detail, (value) => count(sha256Hex(value), 1, value)) }
          : entry,
      );
      const erased = new Set(changes.erase);
      // Deleting from a set while going through it skips what was deleted.
      for (const from of erased)
        for (const entry of await raw.entries(from, from + 64))
          if (erased.delete(entry.index)) for (const digest of digestsIn(entry)) count(digest, -1);
      const records = [...changes.records];
      for (const [key, { by, value }] of counts) {
        const left = (Number(await raw.record(uses, key)) || 0) + by;
        records.push({ kind: uses, key, value: left > 0 ? String(left) : null });
        if (left <= 0 || value) records.push({ kind: values, key, value: (left > 0 && value) || null });
      }
      return { ...changes, entries, records };
    },
  };
}
