import { deny, InputError, limit, Refusal } from '../../core/operation/index.js';
import {
  type CallOptions,
  type Guard,
  newStatement,
  type Release,
  randomHex,
  type SessionStart,
  signStatement,
  verdictFor,
} from '../../core/pure.js';
import { readAddress } from '../../verify/address.js';
import { digestCall, type Permit, packEnvelope } from '../../verify/permits/envelope.js';
import type { PermitRequest } from '../../verify/permits/fetch.js';
import { checkedLifetime, evidenceOf } from '../guardians/observe.js';
import type { Home } from '../home/open.js';
import { vouchFor } from './vouch.js';

export interface PermitTerms extends Pick<CallOptions, 'wait' | 'signal' | 'onPending' | 'approval'> {
  /** In milliseconds. It is also how long a permit outlives a freeze. Default: 30 seconds. */
  readonly lifetime?: number;
}

/** Resolves to the value of a `Mandate-Permit` header, or rejects with a `Refusal`. */
export type PermitDesk = (wanted: PermitRequest, terms?: PermitTerms) => Promise<string>;

async function signPermit(
  home: Home,
  name: string,
  wanted: PermitRequest,
  release: Release,
  lifetime: number,
): Promise<string> {
  const evidence = await evidenceOf(home, name, lifetime);
  const { mandate, subject, expires } = evidence.status;
  if (subject.state !== 'live') {
    throw new Refusal(deny(subject.state, `The mandate ${name} is ${subject.state}. Stop, and tell the user.`));
  }
  if (evidence.mandates.some(({ subject }) => subject.unenforced))
    throw new Refusal(deny('not_in_scope', `The mandate ${name} is only observed, so it vouches for no call.`));
  const call = digestCall(release.operation);
  if (call !== digestCall(wanted)) throw new InputError('The guard resolved other arguments than the request carries.');
  const { method, url, digest } = wanted.request;
  const terms: Permit = {
    issued: subject.issued,
    audience: new URL(url).origin,
    request: { method, url, digest },
    call,
    receipt: release.verdict.receipt,
    ...(wanted.claimant !== undefined && { claimant: readAddress(wanted.claimant) }),
  };
  const unsigned = newStatement('permit', mandate, terms, Date.parse(expires));
  const permit = await signStatement(unsigned, await home.keys.signer('notary'));
  const header = await packEnvelope({ ...evidence, permit, voucher: await vouchFor(home, evidence, permit) });
  const most = limit('permit_header_bytes');
  if (header.length <= most) return header;
  throw new InputError(
    `The permit takes ${header.length} bytes, and a header may take ${most}. Use a smaller mandate.`,
  );
}

/**
 * Issues permits within one session. Handing over the permit is the dispatch, so it counts as spent until the
 * seller's signed word says otherwise.
 */
export function openPermitDesk(home: Home, guard: Guard, start: SessionStart = {}): PermitDesk {
  // Only a call's own caller can settle it. With a secret one, nobody can keep a permit and claim that it never left.
  const session = guard.session({ ...start, caller: randomHex(16) });
  return async (wanted, { lifetime = 30_000, ...options } = {}) => {
    checkedLifetime(lifetime);
    const { tool, args, request } = wanted;
    const release = await session.begin({ tool, args, server: new URL(request.url).host }, options);
    const { receipt } = release.verdict;
    let header: string;
    try {
      header = await signPermit(home, guard.mandate, wanted, release, lifetime);
      if (options.signal?.aborted) throw new Refusal(deny('cancelled', 'The call was cancelled before it ran.'));
    } catch (error) {
      await session.settle(receipt, { status: 'not_dispatched' });
      throw new Refusal({ ...verdictFor(error), receipt });
    }
    await session.settle(receipt, { status: 'permitted', result: header });
    return header;
  };
}
