import { quoted } from '../../core/operation/index.js';
import type { EvmAddress, Statement } from '../../core/pure.js';
import { type Established, establish, shortLived, Unproven } from '../evidence.js';
import { type Envelope, type Permit, voucherTerms } from './envelope.js';
import { contentDigest, isSignedBy } from './message-signature.js';
import { isVoucher, type Voucher } from './voucher.js';

export interface SignedRequest {
  readonly method: string;
  readonly url: string;
  readonly headers: Headers;
  readonly body: Uint8Array;
}

export interface VerifiedRequest {
  readonly established: Established;
  readonly permit: Statement<Permit>;
  /** Present if the bond would take it, for this very permit. */
  readonly voucher?: Voucher;
}

function voucherFor({ root }: Established, permit: Statement<Permit>, shown: unknown): Voucher | undefined {
  const { claimant } = permit.subject;
  if (!claimant || !root.chain || !isVoucher(root.chain, shown)) return undefined;
  const terms = voucherTerms(root.id, permit, claimant);
  const agrees = Object.entries(terms).every(([field, value]) => shown[field as keyof Voucher] === value);
  return agrees ? { ...terms, signature: shown.signature } : undefined;
}

/** That a guard permitted this request, and its agent signed it. Whether to trust their principal is left open. */
export function verifyRequest(
  envelope: unknown,
  request: SignedRequest,
  audience: string,
  now: number,
): VerifiedRequest {
  const { method, url, headers, body } = request;
  const established = establish(envelope, 'any', now);
  const { root, mandate } = established;
  const expected = { type: 'permit', mandate: mandate.id, signers: [root.notary], now };
  const permit = shortLived<Permit>((envelope as Envelope).permit, expected, now);
  const { request: covered, audience: meant, receipt } = permit.subject;
  if (!Number.isSafeInteger(receipt)) throw new Unproven('The permit names no receipt.');
  if (meant !== audience) throw new Unproven(`The permit is for ${quoted(meant)}, not for this service.`);
  if (covered.method !== method || covered.url !== url) throw new Unproven('The permit is for another method or URL.');
  // Frameworks differ on whether `/a/../b` is `/b`, so such a path could reach a handler that it was not judged for.
  if (new URL(url).href !== url) throw new Unproven('The URL is not in its normal form.');
  if (covered.digest !== contentDigest(body) || headers.get('content-digest') !== covered.digest) {
    throw new Unproven('The permit is for another body.');
  }
  if (!isSignedBy({ method, url, headers }, mandate.agent, now)) {
    throw new Unproven("The request is not signed, as it stands, by the mandate's agent.");
  }
  return { established, permit, voucher: voucherFor(established, permit, (envelope as Envelope).voucher) };
}

export function whyUnclaimable({ voucher }: VerifiedRequest, claimant: EvmAddress | undefined): string | undefined {
  if (!claimant) return 'This service names no claimant, so it could not claim.';
  if (voucher?.claimant === claimant) return undefined;
  return `The permit would open no claim for this seller. Ask for it with the claimant ${claimant}.`;
}
