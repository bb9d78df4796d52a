// What a guard would show a counterparty, made with no store, so that a test can get any one part wrong.
import { toHex } from '../../src/core/keys/bytes.js';
import { newStatement, signStatement, timestamp } from '../../src/core/keys/statement.js';
import { signMandate } from '../../src/core/mandate/sign.js';
import { signCheckpoint } from '../../src/core/receipts/checkpoint.js';
import { digestEvidence } from '../../src/verify/presentation.js';
import { memoryReplays } from '../../src/verify/replays.js';
import { verifyMandate } from '../../src/verify/verify-mandate.js';
import { keyOf, log, notary } from '../core/receipts/support.js';
import { issuedAt, mandateWith } from '../support/policy.js';

export { log, notary, stranger } from '../core/receipts/support.js';

export const [principal, agent, helper, guardian, auditor] = [3, 4, 5, 6, 7].map(keyOf);
export const [second, minute, hour] = [1000, 60_000, 3_600_000];
export const now = issuedAt + minute;
export const audience = 'https://shop.test';
export const treeRoot = new Uint8Array(32).fill(9);

export const payments = {
  jurisdiction: ['US', 'EU'],
  spend: [{ asset: 'USD', cap: 50 }],
  allow_calls: [
    {
      tool: 'pay',
      args: { to: { in: ['alice', 'bob'] } },
      spend: { asset: 'USD', arg: 'amount' },
      approval: { above: 40 },
    },
  ],
};

/** The mandate `buyer`. `fields` are in their signed form. */
export function issue(fields = {}, scope: object = payments, signer = principal) {
  const parties = { agent: agent.did, principal: signer.did, notary: notary.did };
  const guardians = { quorum: 1, members: [guardian.did] };
  const terms = { format: 1, name: 'buyer', log, issued_at: timestamp(issuedAt), scope: mandateWith(scope).scope };
  return signMandate({ ...terms, ...parties, guardians, ...fields } as any, signer);
}

export const delegate = (fields = {}, scope: object = payments, signer = agent) =>
  issue({ name: 'buyer/helper', agent: helper.did, ...fields }, scope, signer);

/** A statement about a mandate, issued now and good for five minutes unless `subject` says otherwise. */
export function statement(
  type,
  { mandate },
  signer,
  { issued = now, expires = now + 5 * minute, ...subject }: any = {},
) {
  return signStatement(newStatement(type, mandate, { issued: timestamp(issued), ...subject }, expires), signer);
}

export async function evidenceOf({ mandates, status = {}, ...parts }: any = {}) {
  mandates ??= [await issue()];
  return {
    mandates,
    leases: [],
    attestations: [],
    head: await signCheckpoint({ log, size: 3, root: treeRoot }, notary),
    status: await statement('status', mandates.at(-1), notary, {
      ...{ state: 'live', size: 3, root: toHex(treeRoot) },
      ...status,
    }),
    ...parts,
  };
}

export async function presentationOf({ proof = {}, signer, ...parts }: any = {}) {
  const evidence = await evidenceOf(parts);
  const leaf = evidence.mandates.at(-1);
  signer ??= [agent, helper].find(({ did }) => did === leaf.subject.agent);
  const subject = { audience, evidence: digestEvidence(evidence), ...proof };
  return {
    type: 'proof-of-mandate/presentation/v1',
    ...evidence,
    proof: await statement('presentation', leaf, signer, subject),
  };
}

export const verify = (presentation, options = {}) =>
  verifyMandate(presentation, {
    principals: [principal.did],
    audience,
    now,
    replays: memoryReplays(() => 0),
    ...options,
  });

export const reportOn = async (parts = {}, options = {}) => verify(await presentationOf(parts), options);

/** "green", or why not. */
export async function outcomeOf(parts = {}, options = {}) {
  const { result, reason } = await reportOn(parts, options);
  return result === 'red' ? reason : result;
}
