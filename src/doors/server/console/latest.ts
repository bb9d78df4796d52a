// The latest receipts of a kind, however far back they lie. Calls share this thread, so each look reads a bounded part
// of the log, and goes on from where the last one stopped. Only indexes are remembered, so what is erased is gone.
import { type LoggedReceipt, readReceipts } from '../../../services/export.js';
import type { Home } from '../../../services/home/open.js';

interface Scan {
  /** Every receipt from `bottom` up to `top` was looked at. */
  readonly top: number;
  readonly bottom: number;
  /** The latest index for each key, newest first. */
  readonly found: readonly (readonly [key: string, index: number])[];
}

export interface Latest {
  readonly receipts: readonly LoggedReceipt[];
  /** Whether older receipts could still add to them. */
  readonly searching: boolean;
}

const mostLookedAt = 2048;
const mostScans = 2000;
const scansOf = new WeakMap<Home, Map<string, Scan>>();

export async function receiptAt(home: Home, name: string, index: number): Promise<LoggedReceipt | undefined> {
  for await (const receipt of readReceipts(home, name, { from: index, to: index + 1 })) return receipt;
  return undefined;
}

/** The latest receipt for each of the latest `most` keys. `topic` names what `keyOf` looks for. */
export async function latestReceipts(
  home: Home,
  name: string,
  { topic, most }: { topic: string; most: number },
  keyOf: (receipt: LoggedReceipt) => string | false | undefined,
): Promise<Latest> {
  const scans = scansOf.get(home) ?? new Map<string, Scan>();
  scansOf.set(home, scans);
  const { size } = await home.journal(name).head();
  const found = new Map<string, number>();
  const note = (key: string, index: number): unknown => found.size < most && !found.has(key) && found.set(key, index);
  const look = async (from: number, to: number): Promise<void> => {
    if (found.size === most) return;
    for await (const receipt of readReceipts(home, name, { from, to, reverse: true })) {
      const key = keyOf(receipt);
      if (key) note(key, receipt.body.index);
      if (found.size === most) return;
    }
  };
  const known = scans.get(`${name} ${topic}`);
  const joins = known && known.top <= size && size - known.top <= mostLookedAt;
  const earlier = joins ? known : { top: size, bottom: size, found: [] };
  await look(earlier.top, size);
  for (const [key, index] of earlier.found) note(key, index);
  const bottom = found.size === most ? earlier.bottom : Math.max(0, earlier.bottom - mostLookedAt);
  await look(bottom, earlier.bottom);
  if (scans.size >= mostScans) scans.clear();
  scans.set(`${name} ${topic}`, { top: size, bottom, found: [...found] });
  const receipts = await Promise.all([...found.values()].map((index) => receiptAt(home, name, index)));
  return {
    receipts: receipts.filter((one): one is LoggedReceipt => one !== undefined && Boolean(keyOf(one))),
    searching: bottom > 0 && found.size < most,
  };
}
