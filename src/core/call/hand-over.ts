// One call can pass two doors, such as a host's hook and then the gateway. It is asked and charged at the first.

import { hashedKey } from '../journal/keys.js';
import { table } from '../journal/table.js';
import type { Draft } from '../journal/view.js';
import type { Operation } from '../operation/operation.js';
import { findOpenCall } from './open-calls.js';

export interface HandOver {
  readonly receipt: number;
  readonly session: string;
  readonly approved: boolean;
  /** Whether it lapses when the first door settles the call. */
  readonly whileOpen: boolean;
}

type Held = HandOver & { readonly expires: number };

const life = 5 * 60_000;

export const handOvers = table<Held[]>({ name: 'handover', retention: 'five minutes' });

/** The doors know different context, so only what both resolve alike is compared. */
function keyOf(mandate: string, token: string, { tool, args, context }: Operation): string {
  return hashedKey(mandate, token, tool, context.server, args, context.paths, context.files);
}

async function held(draft: Draft, key: string): Promise<Held[]> {
  const live: Held[] = [];
  for (const entry of (await draft.get(handOvers, key)) ?? []) {
    if (entry.expires <= draft.now) continue;
    const open = entry.whileOpen ? await findOpenCall(draft, entry.receipt) : undefined;
    if (!entry.whileOpen || (open && !open.unanswered)) live.push(entry);
  }
  return live;
}

export async function handOver(
  draft: Draft,
  mandate: string,
  token: string,
  operation: Operation,
  entry: HandOver,
): Promise<void> {
  const key = keyOf(mandate, token, operation);
  draft.put(handOvers, key, [...(await held(draft, key)), { ...entry, expires: draft.now + life }]);
}

/** The earliest hand-over of this very call. Call `use` in the commit that releases it. */
export async function findHandOver(
  draft: Draft,
  mandate: string,
  token: string,
  operation: Operation,
): Promise<(HandOver & { use(): void }) | undefined> {
  const key = keyOf(mandate, token, operation);
  const [first, ...rest] = await held(draft, key);
  return (
    first && {
      ...first,
      use: () => (rest.length > 0 ? draft.put(handOvers, key, rest) : draft.delete(handOvers, key)),
    }
  );
}
