import { InputError, limit, quoted } from '../../core/operation/index.js';
import type { Signer } from '../../core/pure.js';
import { type Answer, answerIn } from './answer.js';
import { type CoveredRequest, parseAudience, readAtMost } from './envelope.js';
import { contentDigest, permitHeader, signMessage } from './message-signature.js';
import { type Call, callOf, checkRoutes, type Routes } from './routes.js';

export interface PermitRequest extends Call {
  readonly request: CoveredRequest;
  readonly claimant?: string;
}

export interface Buyer {
  /** The seller's origin. Requests to any other are refused. */
  readonly audience: string;
  /** The seller's routes. */
  readonly routes: Routes;
  /** The seller's address, for a seller that demands a bond. Each permit then lets it open one claim. */
  readonly claimant?: string;
  readonly agent: Signer;
  /** Asks the guard. It resolves to the `Mandate-Permit` header, or rejects with a `Refusal`. */
  permit(wanted: PermitRequest, signal: AbortSignal): Promise<string>;
  /** Shows the guard what the seller answered. */
  answered?(answer: Answer): Promise<unknown>;
  /** What sends the finished request. Default: the global `fetch`. */
  readonly fetch?: (request: Request) => Promise<Response>;
  readonly clock?: () => number;
}

/** A `fetch` that gets a permit for each request, attaches it and signs. It never retries or follows a redirect. */
export function fetchWithPermits(buyer: Buyer): typeof fetch {
  const { routes, claimant, agent, fetch: send = fetch, clock = Date.now } = buyer;
  const { origin } = parseAudience(buyer.audience);
  checkRoutes(routes);
  return async (input, init) => {
    const wanted = new Request(input instanceof Request ? input : new URL(input, origin), init);
    const { method, signal } = wanted;
    const target = new URL(wanted.url);
    if (target.origin !== origin) throw new InputError(`Permits here are for ${origin}, not ${quoted(target.origin)}.`);
    const url = origin + target.pathname + target.search;
    const body = await readAtMost(wanted.body, limit('permit_body_bytes'));
    if (!body) throw new InputError(`The body is over the limit of ${limit('permit_body_bytes')} bytes.`);
    const digest = contentDigest(body);
    const permit = await buyer.permit(
      { ...callOf(routes, method, target, body), request: { method, url, digest }, claimant },
      signal,
    );

    const headers = new Headers(wanted.headers);
    headers.set('content-digest', digest);
    headers.set(permitHeader, permit);
    await signMessage({ method, url, headers }, agent, clock());
    const response = await send(
      new Request(url, { method, headers, signal, body: wanted.body && body, redirect: 'manual' }),
    );
    await buyer.answered?.(await answerIn(response, permit));
    return response;
  };
}
