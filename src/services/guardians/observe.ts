import { chainOf, leafOf, leaseTable, stoppage } from '../../core/index.js';
import { InputError } from '../../core/operation/index.js';
import { formatDuration, newStatement, signStatement, timestamp, toHex } from '../../core/pure.js';
import type { Observation } from '../../verify/growth.js';
import { type Evidence, longestLifetime, type Status } from '../../verify/presentation.js';
import { attestationsOf } from '../counterparty/attestations.js';
import type { Home } from '../home/open.js';

export function checkedLifetime(lifetime: number): number {
  if (lifetime > 0 && lifetime <= longestLifetime) return lifetime;
  throw new InputError(`It must be good for some time, and for no more than ${formatDuration(longestLifetime)}.`);
}

/** The mandate as it stands now, stopped or not, under the notary's signature. */
export async function evidenceOf(home: Home, name: string, lifetime: number): Promise<Evidence> {
  const journal = home.journal(name);
  // The head comes first, so the state that is vouched for is never older than the head that goes with it.
  const { size, root, checkpoint } = await journal.head();
  return journal.read(async (view) => {
    const chain = await chainOf(view, name);
    const mandate = leafOf(chain);
    const state = stoppage(view, chain)?.code ?? 'live';
    const status: Status = { issued: timestamp(view.clock), state, size, root: toHex(root) };
    const leases = await Promise.all(chain.map((link) => view.get(leaseTable, link.name)));
    return {
      mandates: chain.map(({ signed }) => signed),
      leases: leases.filter((lease) => lease !== undefined),
      head: checkpoint,
      status: await signStatement(
        newStatement('status', mandate.id, status, view.clock + lifetime),
        await home.keys.signer('notary'),
      ),
      attestations: await attestationsOf(view, mandate),
    };
  });
}

const observationLifetime = 60_000;

/** What a guardian or witness needs, who last saw the log when it held `since` receipts. */
export async function observe(home: Home, name: string, since = 0): Promise<Observation> {
  const evidence = await evidenceOf(home, name, observationLifetime);
  const { size } = evidence.status.subject;
  if (!Number.isSafeInteger(since) || since <= 0 || since >= size) return evidence;
  const journal = home.journal(name);
  const [roots, path] = await Promise.all([journal.nodes([[0, since]]), journal.consistencyProof(since, size)]);
  return { ...evidence, earlier: { size: since, root: toHex(roots[0] as Uint8Array), path: path.map(toHex) } };
}
