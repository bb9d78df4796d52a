// What a seller keeps of one order. It needs no node, store or clock to be checked, however much later.
import { base64 } from '@scure/base';
import { parseJson, quoted, stringifyJson } from '../../core/operation/index.js';
import { timestamp } from '../../core/pure.js';
import { checkedPrincipals } from '../demands.js';
import { type Principals, reasonOf, requireTrusted, Unproven } from '../evidence.js';
import { judge } from '../judge.js';
import { longestLifetime } from '../presentation.js';
import { invalid, type MandateReport, pass, unmet } from '../report.js';
import { digestCall, parseAudience, unpackEnvelope } from './envelope.js';
import { permitHeader, signedHeaders } from './message-signature.js';
import { type SignedRequest, type VerifiedRequest, verifyRequest } from './request.js';
import type { Call } from './routes.js';
import { claimIdOf, claimTime } from './voucher.js';

export const evidenceType = 'proof-of-mandate/evidence/v1';

export interface PermitEvidence {
  readonly type: typeof evidenceType;
  /** The seller's word for when it judged the request. It counts only within the permit's life, and is not reported. */
  readonly received: string;
  readonly method: string;
  readonly url: string;
  /** Those that the agent signed. `mandate-permit` holds the mandates and the guard's permit. */
  readonly headers: Readonly<Record<string, string>>;
  /** In base64. */
  readonly body: string;
  /** JSON text, so that no store rounds its numbers. */
  readonly operation: string;
}

export function evidenceFile({ method, url, headers, body }: SignedRequest, call: Call, now: number): PermitEvidence {
  const request = { method, url, headers: signedHeaders(headers), body: base64.encode(body) };
  return { type: evidenceType, received: timestamp(now), ...request, operation: stringifyJson(call) };
}

export interface OpenedEvidence extends VerifiedRequest {
  readonly operation: Call;
  readonly received: number;
}

/** Checks every signature, as of when the seller did. It takes an object or JSON text, and throws `Unproven`. */
export async function openEvidence(given: unknown): Promise<OpenedEvidence> {
  try {
    const file = (typeof given === 'string' ? parseJson(given.trim()) : given) as PermitEvidence;
    if (file.type !== evidenceType) throw new Unproven("It is not a seller's evidence of a permit.");
    const received = new Date(timestamp(Date.parse(file.received))).getTime();
    const request = { ...file, headers: new Headers(file.headers), body: base64.decode(file.body) };
    const envelope = await unpackEnvelope(request.headers.get(permitHeader) ?? '');
    const verified = verifyRequest(envelope, request, new URL(file.url).origin, received);
    const { tool, args } = parseJson(file.operation, Infinity) as unknown as Call;
    if (digestCall({ tool, args }) !== verified.permit.subject.call) {
      throw new Unproven('The guard released another operation than the evidence states.');
    }
    return { ...verified, operation: { tool, args }, received };
  } catch (error) {
    throw new Unproven(reasonOf(error));
  }
}

export interface EvidenceOptions {
  /** `'any'` leaves it to the reader to judge the principal that the report names. */
  readonly principals: Principals;
  /** The seller's origin. Evidence for any other is red. */
  readonly audience?: string;
}

/** The bond as the principal signed it. Whether it is still there is a question for the chain. */
export interface BondTerms {
  readonly asset: string;
  readonly amount: string;
  readonly chain: number;
  /** The arbiter, or else the guardians. */
  readonly arbiters: readonly string[];
  /** Present if the evidence opens a claim: its id, who may open it, and until when. */
  readonly claim?: { readonly id: string; readonly claimant: string; readonly until: string };
}

export interface PermitReport extends MandateReport {
  /** Present when `valid` passes. */
  readonly permit?: {
    /** When the guard released it. */
    readonly issued: string;
    readonly audience: string;
    readonly method: string;
    readonly url: string;
    readonly operation: Call;
    readonly receipt: number;
    readonly bond?: BondTerms;
  };
}

function bondTerms({ established: { root }, voucher }: VerifiedRequest): BondTerms | undefined {
  const { bond, chain } = root;
  if (!bond || !chain) return undefined;
  const arbiters = [bond.arbiter ?? chain.guardians ?? chain.principal].flat().map(String);
  const claim = voucher && {
    id: `0x${claimIdOf(voucher)}`,
    claimant: voucher.claimant,
    until: timestamp((voucher.issued + claimTime) * 1000),
  };
  return { asset: String(bond.asset), amount: String(bond.amount), chain: Number(chain.id), arbiters, claim };
}

/** Says who authorised what, when and under which bond. Only a mistake in `options` throws. */
export async function verifyPermit(evidence: unknown, options: EvidenceOptions): Promise<PermitReport> {
  const principals = checkedPrincipals(options.principals);
  const seller = options.audience === undefined ? undefined : parseAudience(options.audience).origin;
  try {
    const opened = await openEvidence(evidence);
    const { established, operation, received: now } = opened;
    const { audience, request, receipt, issued: time } = opened.permit.subject;
    requireTrusted(established.root, principals);
    if (seller && seller !== audience) throw new Unproven(`It is for another seller, ${quoted(audience)}.`);
    const question = { now, permitted: true, operation: { ...operation, context: { server: new URL(audience).host } } };
    const { stale_ms: _, ...report } = await judge(established, { principals, maxAge: longestLifetime }, question);
    const [issued, bond] = [timestamp(Date.parse(time)), bondTerms(opened)];
    const { checks } = report;
    const live = checks.live.status === 'pass' ? pass(`It was live when it was permitted, at ${issued}.`) : checks.live;
    const bonded = bond
      ? unmet(false, 'The mandate promised a bond. What it held is not in the evidence.')
      : checks.bonded;
    const permit = { issued, audience, method: request.method, url: request.url, operation, receipt, bond };
    return { ...report, checks: { ...checks, live, bonded }, permit };
  } catch (error) {
    return invalid(reasonOf(error), 'valid evidence');
  }
}

/** The report's facts in words, for a terminal or a page. They hold outsiders' text. */
export function permitFacts({ issued, method, url, operation, receipt, bond }: NonNullable<PermitReport['permit']>) {
  const claim = bond?.claim;
  return {
    Permitted: `${operation.tool} ${stringifyJson(operation.args)}`,
    Request: `${method} ${url}`,
    When: `${issued}, by receipt ${receipt}`,
    Bond: bond
      ? `${bond.amount} ${bond.asset} on chain ${bond.chain}, paid out by ${bond.arbiters.join(', ')}`
      : 'none',
    ...(bond && {
      Claim: claim ? `${claim.id}, which ${claim.claimant} may open until ${claim.until}` : 'It opens none.',
    }),
  };
}
