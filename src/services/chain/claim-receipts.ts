// Claims happen on chain, away from the guard. This brings them onto the receipts, and tells the principal.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Address, formatUnits } from 'viem';
import { chainOf, type Draft, mandateById, type View } from '../../core/index.js';
import { type ReceiptBody, sortable, timestamp, type VerifiedMandate } from '../../core/pure.js';
import { receiptIn } from '../../verify/permits/envelope.js';
import { sentenceFor } from '../../verify/sentence.js';
import { claimRecords } from '../counterparty/claim-records.js';
import { notify } from '../notices/notify.js';
import { bondAddress } from './account/address.js';
import { type BondOnChain, bondOf, type ChainClaim, claimName, readClaims, takesClaims } from './claims.js';
import { explain } from './network.js';
import { findAsset } from './terms/assets.js';
import type { Wallet } from './wallet.js';

/** Amounts are exact decimals in whole units. */
function claimFacts(bond: BondOnChain, claim: ChainClaim) {
  const { name, decimals } = bond.asset;
  const { stage, claimant } = claim;
  const sum = (units: bigint): string => formatUnits(units, decimals);
  return {
    claim: claimName(bond, claim.id),
    stage,
    claimant: claimant.toLowerCase(),
    asset: name,
    amount: sum(claim.amount),
    deposit: sum(claim.deposit),
    award: sum(claim.award),
    share: sum(claim.share),
    opened: timestamp(claim.opened),
    rule_by: timestamp(claim.ruleBy),
    payable_from: timestamp(claim.payableFrom),
    /** The receipt of the call. An award with no deposit came by `slash`, and cites a leaf. */
    call: claim.deposit > 0n ? receiptIn(claim.evidence.slice(2)) : undefined,
  };
}

export type ClaimFacts = ReturnType<typeof claimFacts>;

export async function claimsOn(bond: BondOnChain): Promise<ClaimFacts[]> {
  return (await readClaims(bond)).map((claim) => claimFacts(bond, claim));
}

/** An issue that was never deployed may name parties from which no account can be made. */
function bondAddressIn(issue: VerifiedMandate): Address | undefined {
  try {
    return takesClaims(issue) ? bondAddress(issue) : undefined;
  } catch {
    return undefined;
  }
}

/** A reissue can move to another bond, and sellers can still claim from the one before. The latest issue of each. */
async function bondedIssues(view: View, { mandate, chain }: Wallet): Promise<[Address, VerifiedMandate][]> {
  const issues = new Map<string, [Address, VerifiedMandate]>();
  for (let id: string | null = (await chainOf(view, mandate.name))[0].id; id; ) {
    const issue: VerifiedMandate = await mandateById(view, id);
    const address = issue.chain?.id === chain.id && bondAddressIn(issue);
    const place = address && `${address} ${findAsset(issue, issue.bond?.asset ?? '')?.address}`;
    if (address && place && !issues.has(place)) issues.set(place, [address, issue]);
    id = issue.predecessor;
  }
  return [...issues.values()];
}

export interface ClaimNews extends ClaimFacts {
  readonly receipt: number;
  readonly sentence: string;
}

/** Each step gets its receipt, also when several came between two readings. */
function stepsTo({ stage }: ClaimFacts, recorded?: string): ClaimFacts['stage'][] {
  const steps = new Set<ClaimFacts['stage']>(['open', stage === 'settled' ? 'awarded' : stage, stage]);
  // A node that lags, or a reader that was slower than another, must not take a step back.
  const isBehind = recorded !== undefined && (stage === 'open' || (stage === 'awarded' && recorded === 'settled'));
  return isBehind ? [] : [...steps].slice([...steps].indexOf(recorded as ClaimFacts['stage']) + 1);
}

async function record(draft: Draft, mandate: string, facts: ClaimFacts): Promise<ClaimNews[]> {
  const { claim, claimant, asset, amount, opened, call } = facts;
  const key = `${sortable(Date.parse(opened))} ${claim}`;
  return stepsTo(facts, (await draft.get(claimRecords, key))?.stage).map((stage) => {
    const ruled = stage === 'open' ? {} : { award: facts.award, ...(stage === 'settled' && { share: facts.share }) };
    const cites = call !== undefined && call < draft.size ? [call] : undefined;
    const fields = { mandate, kind: 'claim', claim, stage, claimant, asset, amount, opened, ...ruled, cites };
    const [receipt, sentence] = [draft.append(fields), sentenceFor(fields as unknown as ReceiptBody)];
    draft.put(claimRecords, key, { stage, index: receipt, time: timestamp(draft.now), sentence });
    return { ...facts, stage, receipt, sentence };
  });
}

/** Reads every claim on the mandate's bonds, and records each step that the log does not have yet. */
export async function recordClaims(wallet: Wallet): Promise<{ claims: ClaimFacts[]; news: ClaimNews[] }> {
  const { home, client, mandate } = wallet;
  const journal = home.journal(mandate.name);
  const found: [issue: string, ClaimFacts][] = [];
  for (const [address, issue] of (await journal.read((view) => bondedIssues(view, wallet))).reverse()) {
    if (!(await client.getCode({ address }))) continue;
    for (const facts of await claimsOn(await bondOf(wallet, issue))) found.push([issue.id, facts]);
  }
  const news = await journal.write(async (draft) => {
    const recorded: ClaimNews[] = [];
    for (const [id, facts] of found) recorded.push(...(await record(draft, id, facts)));
    return recorded;
  });
  const [first] = news;
  if (first) {
    const summary = news.length === 1 ? first.sentence : `${first.sentence} ${news.length - 1} more receipts follow.`;
    home.background(notify(home, { event: 'claim', mandate: mandate.name, receipt: first.receipt, summary }));
  }
  return { claims: found.map(([, facts]) => facts), news };
}

export interface ClaimWatch {
  readonly signal: AbortSignal;
  onClaim(news: ClaimNews): void;
  onError(error: unknown): void;
}

/** Claims take days, so it reads far less often than blocks come. */
export async function watchClaims(wallet: Wallet, { signal, onClaim, onError }: ClaimWatch): Promise<void> {
  while (!signal.aborted) {
    try {
      for (const news of (await recordClaims(wallet)).news) onClaim(news);
    } catch (error) {
      onError(explain(error));
    }
    await sleep(wallet.client.pollingInterval * 30, undefined, { signal }).catch(() => {});
  }
}
