import { z } from 'zod';
import {
  type Changes,
  changeState,
  type Draft,
  endAllowances,
  type LogReader,
  maskLapsed,
  openHead,
  Seal,
  type SealedHead,
  type Source,
  standingOf,
  Transaction,
  tampered,
  unchecked,
  updateStanding,
} from '../../core/index.js';
import { InputError, visible } from '../../core/operation/index.js';
import { originOf, toHex } from '../../core/pure.js';
import type { Home } from '../../services/home/open.js';
import { parseCheckpoint } from '../../verify/checkpoint.js';
import { damagedTables, isTampered, withoutDamage } from './damage.js';
import { checkedChanges, type KnownHead, type Piece, piecesOf } from './pieces.js';

const format = 'proof-of-mandate/backup/v1';

export interface RestoreOptions {
  /** Signed heads that were kept elsewhere, which the backup must extend. */
  readonly checkpoints?: readonly string[];
  /** Restore even so. Each log that loses receipts is frozen until its guardians thaw it. */
  readonly acceptLoss?: boolean;
}

export interface RestoredLog {
  readonly name: string;
  readonly receipts: number;
  /** `unknown` when no head shows the backup to be the latest. Unless it is `none`, the mandate is frozen. */
  readonly loss: 'none' | 'accepted' | 'unknown';
}

export async function sealOf({ keys }: Home, log: string): Promise<Seal> {
  return Seal.of(log, await keys.signer('notary'));
}

/** The log as the store has it, even if that is behind this machine's mark. */
async function sourceOf(home: Home, log: string, reader: LogReader): Promise<Source> {
  const [seal, stored] = [await sealOf(home, log), await reader.head()];
  if (!stored) throw tampered(log, 'the head is missing');
  return { log, reader, seal, head: await openHead(log, reader, stored, seal), clock: home.clock() };
}

/** The last head of each log in an earlier backup. They are not opened, since an earlier notary may have sealed them. */
async function headsIn(lines: AsyncIterable<string>): Promise<Map<string, KnownHead[]>> {
  const pieces = parsed(lines);
  const logs = await logsIn(pieces).catch(() => {
    throw new InputError('It is not a backup, so it is not replaced. Give another name.');
  });
  const heads = new Map(logs.map((log): [string, KnownHead[]] => [log, []]));
  let at = 0;
  for await (const piece of pieces) {
    if (!('head' in piece)) continue;
    const log = logs[at++] ?? '';
    const { size, root } = JSON.parse(unchecked(piece.head.value)) as SealedHead;
    heads.get(log)?.push({ size, root, refusal: notExtended(log) });
  }
  return heads;
}

function notExtended(log: string): InputError {
  return new InputError(
    `The backup in it has receipts of ${visible(log)} that this home lacks. Check MANDATE_HOME, or give another name.`,
  );
}

/**
 * Writes every log as JSON Lines, each as it was at one moment, while calls go on. It holds values, and no keys.
 * It fails unless it extends the backup whose lines are `replaced`.
 */
export async function backUp(
  home: Home,
  write: (line: string) => Promise<void>,
  replaced?: AsyncIterable<string>,
): Promise<string[]> {
  const earlier = replaced ? await headsIn(replaced) : new Map<string, KnownHead[]>();
  const logs = await home.store.logs();
  if (logs.length === 0)
    throw new InputError(`The home ${home.path} has no mandates. Check MANDATE_HOME and MANDATE_DATABASE_URL.`);
  const lost = [...earlier.keys()].find((log) => !logs.includes(log));
  if (lost !== undefined) throw notExtended(lost);
  await write(JSON.stringify({ format, logs }));
  for (const log of logs) {
    await home.journal(log).caughtUp();
    const seal = await sealOf(home, log);
    const { state } = (await presentHead(home.store.reader(log), seal)) ?? {};
    // A home that cannot be written is backed up as it is.
    if (Object.keys(state?.unmasked ?? {}).length > 0)
      await home
        .journal(log)
        .write(maskLapsed)
        .catch(() => undefined);
    await home.store.snapshot(log, async (reader) => {
      async function* written(): AsyncGenerator<Piece> {
        for await (const piece of piecesOf(reader, seal)) {
          await write(JSON.stringify(piece));
          yield piece;
        }
      }
      // A backup that could not be restored must fail now, and not on the day that it is needed.
      for await (const _ of checkedChanges(log, seal, written(), earlier.get(log) ?? []));
      const [damaged] = await damagedTables(await sourceOf(home, log, reader));
      if (damaged) throw tampered(log, `a ${damaged.name} record is missing, or an older one was put back`);
    });
  }
  return logs;
}

/** The store's present head, unless that is what is damaged. */
export async function presentHead(reader: LogReader, seal: Seal): Promise<SealedHead | undefined> {
  const stored = await reader.head();
  try {
    return stored && (JSON.parse(seal.open('head', '', stored.value)) as SealedHead);
  } catch {
    return undefined;
  }
}

/** Goes on with a log that may have lost receipts. What they recorded is unknown, so it is frozen until guardians look. */
function acceptLoss(draft: Draft, log: string): void {
  draft.state = { ...draft.state, restored: draft.now };
  endAllowances(draft);
  const receipt = draft.append({ mandate: standingOf(draft, log).id, kind: 'restored' });
  if (standingOf(draft, log).status === 'active')
    changeState(draft, log, 'freeze', { by: ['restore'], cites: [receipt] });
  // The lost receipts may hold votes on the next few states, and those must not work again.
  for (const name of Object.keys(draft.state.mandates)) updateStanding(draft, name, { epoch: draft.now });
}

const notBackup = 'This is not a file that `mandate backup` wrote.';

async function logsIn(pieces: AsyncGenerator<Piece>): Promise<string[]> {
  const header = (await pieces.next()).value as { format?: string; logs?: string[] } | undefined;
  if (header?.format !== format || !Array.isArray(header.logs)) throw new InputError(notBackup);
  return header.logs;
}

const lineShape = z.union([
  z.object({ receipt: z.object({ body: z.string(), detail: z.string().nullable() }) }),
  z.object({ record: z.object({ kind: z.string(), key: z.string(), value: z.string() }) }),
  z.object({ head: z.object({ size: z.number(), value: z.string() }) }),
  z.object({ end: z.string() }),
  z.object({ format: z.string(), logs: z.array(z.string()) }),
]);

async function* parsed(lines: AsyncIterable<string>): AsyncGenerator<Piece> {
  let number = 0;
  for await (const line of lines) {
    number += 1;
    if (line.trim() === '') continue;
    let piece: unknown;
    try {
      piece = JSON.parse(line);
    } catch {
      // Reported below.
    }
    const { data } = lineShape.safeParse(piece);
    if (!data) throw new InputError(number === 1 ? notBackup : `Line ${number} of the backup is damaged.`);
    yield data as Piece;
  }
}

async function restoreLog(
  home: Home,
  log: string,
  pieces: AsyncGenerator<Piece>,
  options: RestoreOptions,
): Promise<RestoredLog> {
  const seal = await sealOf(home, log);
  const { value: first } = await pieces.next();
  if (!first || !('head' in first)) throw new InputError(`The backup is cut short before the log of ${log}.`);
  const { size, root, state } = JSON.parse(seal.open('head', '', first.head.value)) as SealedHead;
  const journal = home.journal(log);
  const mark = journal.highWater.read();
  const held = (options.checkpoints ?? [])
    .filter((text) => text.startsWith(`${originOf(state.log)}\n`))
    .flatMap((text) => parseCheckpoint(text) ?? []);
  const known: KnownHead[] = [
    ...held.map((head) => ({ size: head.size, root: toHex(head.root) })),
    ...(mark && mark.restored >= (state.restored ?? 0) ? [mark] : []),
  ];

  const { head: stored } = first;
  let loss: RestoredLog['loss'] = 'none';
  let frozen: SealedHead | undefined;

  async function* changes(reader: LogReader): AsyncGenerator<Changes> {
    const again = (async function* () {
      yield { head: stored };
      for (let next = await pieces.next(); !next.done; next = await pieces.next()) yield next.value;
    })();
    yield* checkedChanges(log, seal, again, options.acceptLoss ? [] : known);
    if (loss === 'none') return;
    // In the same commit, so that the log is not live for a moment, nor after a crash.
    const draft = new Transaction(await sourceOf(home, log, reader));
    acceptLoss(draft, log);
    const finished = await draft.finish(await home.keys.signer('notary'));
    frozen = finished?.head;
    if (finished) yield finished.changes;
  }

  await home.store.replace(log, async (reader) => {
    const present = await presentHead(reader, seal);
    if (present) known.push(present);
    const isSame = (head: KnownHead): boolean => head.size === size && head.root === root;
    // A head from before the backup says nothing of what came after it.
    if (options.acceptLoss && !known.every(isSame)) loss = 'accepted';
    else if (!known.some(isSame)) loss = 'unknown';
    return changes(reader);
  });
  if (frozen) journal.highWater.raise(frozen);
  return { name: log, receipts: size, loss };
}

/** Puts each log of a backup in place of the store's, whole or not at all. One that would lose receipts is refused. */
export async function* restore(
  home: Home,
  lines: AsyncIterable<string>,
  options: RestoreOptions = {},
): AsyncGenerator<RestoredLog> {
  if (options.checkpoints?.some((text) => !parseCheckpoint(text))) throw new InputError('A checkpoint is malformed.');
  const pieces = parsed(lines);
  for (const log of await logsIn(pieces)) yield await restoreLog(home, log, pieces, options);
}

/** With no backup to restore: goes on with each log that is behind this machine's mark, or without its damaged rows. */
export async function* acceptLosses(home: Home): AsyncGenerator<RestoredLog> {
  for (const name of await home.store.logs()) {
    const journal = home.journal(name);
    // A write also finishes an upgrade, which may come upon damage of its own.
    const isStuck = await isTampered(journal.write(() => undefined));
    const damaged = await home.store.snapshot(name, async (reader) =>
      damagedTables(await sourceOf(home, name, reader)),
    );
    if (!isStuck && damaged.length === 0) continue;
    let frozen: SealedHead | undefined;
    await home.store.commit(name, async (reader) => {
      const draft = await withoutDamage(await sourceOf(home, name, reader));
      acceptLoss(draft, name);
      const finished = await draft.finish(await home.keys.signer('notary'));
      frozen = finished?.head;
      return finished?.changes;
    });
    if (frozen) journal.highWater.raise(frozen);
    yield { name, receipts: (await journal.head()).size, loss: 'accepted' };
  }
}
