import { guardianSigners } from '../approvals/admitted.js';
import type { Home } from '../journal/home.js';
import { table } from '../journal/table.js';
import type { Draft } from '../journal/view.js';
import { sha256Hex } from '../keys/bytes.js';
import type { Signer } from '../keys/signer.js';
import { signedBytes, signStatement, verifyStatement } from '../keys/statement.js';
import { type Lease, newLease } from '../mandate/statements.js';
import { Failure } from '../operation/errors.js';
import { chainOf, clockTolerance, leafOf, standingOf, updateStanding } from './chain.js';

export { type Lease, newLease };

export const leaseTable = table<Lease>({ name: 'lease', retention: 'until it is replaced' });

export function recordLease(draft: Draft, name: string, lease: Lease): number {
  const [issued, expires] = [Date.parse(lease.subject.issued), Date.parse(lease.expires)];
  // A guardian whose clock runs ahead gives no more than one heartbeat from now.
  updateStanding(draft, name, { lease: { issued, expires: Math.min(expires, draft.now + expires - issued) } });
  draft.put(leaseTable, name, lease);
  const by = lease.signatures.map(({ signer }) => signer);
  return draft.append(
    { mandate: lease.mandate, kind: 'lease', by, until: lease.expires, statement: sha256Hex(signedBytes(lease)) },
    { lease },
  );
}

async function accept(draft: Draft, name: string, statement: unknown): Promise<{ lease: Lease; receipt: number }> {
  const chain = await chainOf(draft, name);
  const { id, heartbeat = 0 } = leafOf(chain);
  const standing = standingOf(draft, name);
  const refuse = (reason: string): Failure => new Failure('invalid_statement', reason);
  const check = verifyStatement<Lease['subject']>(statement, {
    type: 'lease',
    mandate: id,
    ...guardianSigners(draft, chain),
    now: draft.now,
  });
  if (!check.ok) throw refuse(`${check.reason} Only a guardian can renew.`);
  if (standing.status !== 'active') {
    throw new Failure(
      standing.status,
      `The mandate ${name} is ${standing.status}, and a renewal does not change that.`,
    );
  }
  const lease = {
    ...check.statement,
    signatures: check.statement.signatures.filter(({ signer }) => check.signers.includes(signer)),
  };
  const issued = Date.parse(lease.subject.issued);
  if (!(issued <= draft.now + clockTolerance))
    throw refuse("The lease is dated in the future. Check the guardian's clock.");
  if (Date.parse(lease.expires) - issued > heartbeat) throw refuse('The lease is longer than the heartbeat.');
  if (issued <= (standing.lease?.issued ?? 0))
    throw refuse('The lease is no newer than the one in force: it is a replay.');
  return { lease, receipt: recordLease(draft, name, lease) };
}

/** Takes a lease that a guardian signed elsewhere. */
export function submitLease(home: Home, name: string, statement: unknown): Promise<{ lease: Lease; receipt: number }> {
  return home.journal(name).write((draft) => accept(draft, name, statement));
}

export function renew(home: Home, name: string, guardian: Signer): Promise<{ lease: Lease; receipt: number }> {
  return home.journal(name).write(async (draft) => {
    const issued = Math.max(draft.now, (standingOf(draft, name).lease?.issued ?? 0) + 1);
    return accept(draft, name, await signStatement(newLease(leafOf(await chainOf(draft, name)), issued), guardian));
  });
}
