import { frozenJson, InputError, isJsonObject, limit, quoted } from '../core/operation/index.js';
import {
  type Checkpoint,
  type Did,
  type Expectation,
  formatDuration,
  type Statement,
  timestamp,
  toHex,
  type VerifiedMandate,
  verifySignedMandate,
  verifyStatement,
} from '../core/pure.js';
import { verifyCheckpoint } from './checkpoint.js';
import { type Evidence, longestLifetime, type Status } from './presentation.js';

/** A check that did not hold. Counterparties get its message as a reason, never the exception. */
export class Unproven extends Error {}

/** How far ahead of ours another machine's clock may be, in milliseconds. An expiry gets no such grace. */
export const clockSkew = 30_000;

export const mostAttestations = 32;

/** Evidence whose signatures lead back to a trusted principal. It may still say that the mandate has stopped. */
export interface Established {
  readonly evidence: Evidence;
  readonly chain: readonly VerifiedMandate[];
  readonly root: VerifiedMandate;
  /** The last of the chain: the mandate that is being presented. */
  readonly mandate: VerifiedMandate;
  readonly head: Checkpoint;
  readonly status: Statement<Status>;
}

/** Verifies a statement that says when it was issued and may be good for no longer than `lifetime`. */
export function shortLived<Subject extends { readonly issued: string }>(
  value: unknown,
  expected: Expectation,
  now: number,
  lifetime: number = longestLifetime,
): Statement<Subject> {
  const check = verifyStatement<Subject>(value, expected);
  if (!check.ok) throw new Unproven(check.reason);
  const issued = Date.parse(check.statement.subject.issued);
  if (!(Date.parse(check.statement.expires) - issued <= lifetime)) {
    throw new Unproven(`The ${expected.type} claims to be good for more than ${formatDuration(lifetime)}.`);
  }
  if (issued > now + clockSkew) {
    throw new Unproven(`The ${expected.type} is dated ${timestamp(issued)}, which is in the future. Check the clocks.`);
  }
  return check.statement;
}

/** A sub-agent's mandate is the word of an agent, so it may not choose its own log or place. */
function isDelegatedBy(child: VerifiedMandate, parent: VerifiedMandate): boolean {
  return (
    child.principal === parent.agent &&
    child.log === parent.log &&
    child.name.startsWith(`${parent.name}/`) &&
    !child.name.includes('/', parent.name.length + 1)
  );
}

/** A seller sees the same few mandates again and again. Keeping them also keeps their compiled policies. */
const verified = new Map<string, VerifiedMandate>();

/** A stranger can sign anything, and a report must still have the shape that its readers expect. */
function canBeReported({ name, agent, constitution = '', guardians, scope }: VerifiedMandate): boolean {
  const texts = [name, agent, constitution, ...guardians.members, ...scope.allow_calls.map(({ tool }) => tool)];
  return (
    Array.isArray(guardians.members) &&
    Number.isInteger(guardians.quorum) &&
    texts.every((text) => typeof text === 'string')
  );
}

function verifiedMandate(signed: unknown): VerifiedMandate {
  const text = JSON.stringify(signed);
  const known = verified.get(text);
  if (known) return known;
  const check = verifySignedMandate(frozenJson(JSON.parse(text)));
  if (!check.ok) throw new Unproven(check.reason);
  if (!canBeReported(check.mandate)) throw new Unproven('The mandate is malformed.');
  if (verified.size >= 256) verified.clear();
  if (text.length <= 65_536) verified.set(text, check.mandate);
  return check.mandate;
}

/** Whose mandates count: these principals', or anyone's. */
export type Principals = readonly Did[] | 'any';

export function requireTrusted({ principal }: VerifiedMandate, principals: Principals): void {
  if (principals === 'any' || principals.includes(principal)) return;
  throw new Unproven(`The principal ${principal} is not one that is trusted here.`);
}

function verifyChain(mandates: readonly unknown[], principals: Principals): VerifiedMandate[] {
  const chain: VerifiedMandate[] = [];
  for (const signed of mandates) {
    const mandate = verifiedMandate(signed);
    const parent = chain.at(-1);
    if (!parent) requireTrusted(mandate, principals);
    if (mandate.unenforced)
      throw new Unproven(`${quoted(mandate.name)} is only observed: nothing holds its agent to it.`);
    if (parent ? !isDelegatedBy(mandate, parent) : mandate.name.includes('/')) {
      throw new Unproven(`The chain of delegation is broken at ${quoted(mandate.name)}.`);
    }
    chain.push(mandate);
  }
  return chain;
}

function isEvidence(value: unknown): value is Evidence {
  const listOfAtMost = (list: unknown, most: number): boolean => Array.isArray(list) && list.length <= most;
  return (
    isJsonObject(value) &&
    listOfAtMost(value.mandates, limit('delegations') + 1) &&
    listOfAtMost(value.leases, limit('delegations') + 1) &&
    listOfAtMost(value.attestations, mostAttestations) &&
    typeof value.head === 'string'
  );
}

export function establish(value: unknown, principals: Principals, now: number): Established {
  const chain = isEvidence(value) ? verifyChain(value.mandates, principals) : [];
  const [root, mandate] = [chain[0], chain.at(-1)];
  if (!root || !mandate) throw new Unproven('It is malformed or cut short.');
  const evidence = value as Evidence;
  // Only the root's notary counts: it is the one that the trusted principal named.
  const head = verifyCheckpoint(evidence.head, root.notary);
  if (head?.log !== root.log) throw new Unproven("The tree head is not signed by the mandate's notary for its log.");
  const expected = { type: 'status', mandate: mandate.id, signers: [root.notary] };
  const status = shortLived<Status>(evidence.status, expected, now);
  if (status.subject.size !== head.size || status.subject.root !== toHex(head.root)) {
    throw new Unproven('The status was given for another tree head.');
  }
  return { evidence, chain, root, mandate, head, status };
}

/** Anything but an `Unproven` comes from input of a shape that no honest party makes. */
export function reasonOf(error: unknown): string {
  if (error instanceof Unproven) return error.message;
  return `It is malformed or cut short.${error instanceof InputError ? ` ${error.message}` : ''}`;
}
