import {
  type Changes,
  chainOf,
  type LogReader,
  mandateOf,
  openHead,
  Seal,
  sealHead,
  Transaction,
} from '../../core/index.js';
import { Failure, InputError } from '../../core/operation/index.js';
import { type Did, newStatement, type Signer, signStatement } from '../../core/pure.js';
import type { Home } from '../../services/home/open.js';
import { putInForce } from '../../services/issuing/activate.js';
import { presentHead } from './backup.js';
import { allRecords } from './pieces.js';

/** The key that becomes the notary. Add an outside signer under this name first, or one is made. */
const nextNotary = 'notary.next';

async function principalOf(home: Home, { name, principal }: { name: string; principal: Did }): Promise<Signer> {
  const signer = await home.keys.signerFor(principal);
  if (!signer)
    throw new Failure(
      'key_unavailable',
      `${name} names its notary, so its principal's key, ${principal}, must be here to reissue it.`,
    );
  return signer;
}

/** One commit: the hand-over on a receipt, the mandate reissued, and all that was sealed sealed anew. */
async function handOver(
  home: Home,
  log: string,
  reader: LogReader,
  outgoing: Signer,
  incoming: Signer,
): Promise<Changes | undefined> {
  const [oldSeal, newSeal] = [await Seal.of(log, outgoing), await Seal.of(log, incoming)];
  const stored = await reader.head();
  if (!stored || (await presentHead(reader, newSeal))) return undefined;
  const draft = new Transaction({
    log,
    reader,
    seal: oldSeal,
    head: await openHead(log, reader, stored, oldSeal),
    clock: home.clock(),
  });
  const [{ id, signed }] = await chainOf(draft, log);
  const unsigned = newStatement('notary', id, { from: outgoing.did, to: incoming.did }, draft.now);
  draft.append({
    mandate: id,
    kind: 'notary',
    statement: await signStatement(await signStatement(unsigned, outgoing), incoming),
  });
  await putInForce(draft, { ...signed.subject, notary: incoming.did }, [await principalOf(home, signed.subject)], {
    lease: false,
  });

  const finished = await draft.finish(incoming);
  if (!finished) return undefined;
  const records = new Map<string, Changes['records'][number]>();
  const reseal = ({ kind, key, value }: Changes['records'][number]): void => {
    records.set(`${kind}\n${key}`, {
      kind,
      key,
      value: value && newSeal.close(kind, key, oldSeal.open(kind, key, value)),
    });
  };
  for await (const record of allRecords(reader)) reseal(record);
  for (const record of finished.changes.records) reseal(record);
  return { ...finished.changes, head: sealHead(finished.head, newSeal), records: [...records.values()] };
}

/**
 * Replaces the notary's key in every log. Receipts that were exported still verify with the old key, and new exports
 * prove the whole log with the new one. Programs that hold the old key refuse every call until they are restarted.
 * After any interruption, running it again finishes the job.
 */
export async function rotateNotary(home: Home): Promise<{ from: Did; to: Did }> {
  const { keys, store } = home;
  const outgoing = await keys.signer('notary');
  const logs = await store.logs();
  for (const log of logs) {
    await home.journal(log).caughtUp();
    const ready = await presentHead(store.reader(log), await Seal.of(log, outgoing));
    if (ready) await principalOf(home, await mandateOf(home, log));
  }
  const incoming = await keys.ensure(nextNotary);
  if (incoming.did === outgoing.did) throw new InputError(`The key ${nextNotary} is the notary's own.`);
  for (const log of logs) await store.commit(log, (reader) => handOver(home, log, reader, outgoing, incoming));
  keys.succeed('notary', nextNotary, `notary.retired-${outgoing.did.slice(-8)}`);
  return { from: outgoing.did, to: incoming.did };
}
