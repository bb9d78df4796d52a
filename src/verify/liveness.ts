import { quoted } from '../core/operation/index.js';
import { formatDuration, isEndorsed, type Passkey, timestamp } from '../core/pure.js';
import type { ChainRecord } from './chain-reader.js';
import type { Demands } from './demands.js';
import { type Established, reasonOf, shortLived, Unproven } from './evidence.js';
import { defaultMaxAge } from './presentation.js';
import { type Check, fail, type MandateReport, pass } from './report.js';

/** When the first of the chain's leases ends. */
function endOfLeases({ chain, root, evidence }: Established, now: number): number | undefined {
  const ends = chain.flatMap(({ id, name, heartbeat, principal, issued_at }) => {
    if (heartbeat === undefined) return [];
    const lease = evidence.leases.find((candidate) => candidate?.mandate === id);
    if (!lease) throw new Unproven(`The mandate ${quoted(name)} has a heartbeat, and no lease is shown for it.`);
    // Issuing grants the first lease. After that, only a guardian can renew.
    const isFirst = (lease.subject as { issued?: unknown }).issued === issued_at;
    const expected = {
      type: 'lease',
      mandate: id,
      signers: [...root.guardians.members, ...(isFirst ? [principal] : [])],
      passkeys: (passkey: Passkey) => isEndorsed(passkey) && passkey.logs.includes(root.log),
      now,
    };
    return [Date.parse(shortLived(lease, expected, now, heartbeat).expires)];
  });
  return ends.length > 0 ? Math.min(...ends) : undefined;
}

function refuseIfStopped({ chain, root, status }: Established, demands: Demands, now: number): void {
  const { state, issued } = status.subject;
  if (state !== 'live') throw new Unproven(`Its notary reports the mandate as ${quoted(state)}.`);
  const ended = chain.find(({ scope }) => !(now < Date.parse(scope.valid_until)));
  if (ended) throw new Unproven(`The mandate ${quoted(ended.name)} has expired.`);
  if (now >= Math.min(Date.parse(status.expires), Date.parse(issued) + (demands.maxAge ?? defaultMaxAge))) {
    throw new Unproven(`The notary's word, given at ${timestamp(Date.parse(issued))}, is too old. Ask for a new one.`);
  }
  if (demands.maxHeartbeat !== undefined && !(Number(root.heartbeat) <= demands.maxHeartbeat)) {
    throw new Unproven(`The mandate needs a heartbeat of ${formatDuration(demands.maxHeartbeat)} or less.`);
  }
}

export function checkLive(
  established: Established,
  demands: Demands,
  onChain: ChainRecord | Error | undefined,
  now: number,
): { readonly live: Check } & Pick<MandateReport, 'stale_ms' | 'lease_until'> {
  try {
    refuseIfStopped(established, demands, now);
    const leaseEnd = endOfLeases(established, now);
    if (onChain instanceof Error) throw new Unproven(onChain.message);
    if (onChain && onChain.state !== 'live') throw new Unproven(`The chain reports the mandate as ${onChain.state}.`);
    const stale_ms = Math.max(0, now - Date.parse(established.status.subject.issued));
    const lease_until = leaseEnd === undefined ? undefined : timestamp(leaseEnd);
    const lease = lease_until
      ? `Its lease ends at ${lease_until}.`
      : "It has no heartbeat: this is the notary's word alone.";
    const reason = `It was live ${(stale_ms / 1000).toFixed(1)} s ago; a freeze since then would not show. ${lease}`;
    return { live: pass(reason), stale_ms, lease_until };
  } catch (error) {
    return { live: fail(reasonOf(error)) };
  }
}
