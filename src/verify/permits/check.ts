import { InputError, limit, messageOf } from '../../core/operation/index.js';
import type { Signer } from '../../core/pure.js';
import { readAddress } from '../address.js';
import { checkedDemands, type Demands } from '../demands.js';
import { reasonOf, requireTrusted, Unproven } from '../evidence.js';
import { judge } from '../judge.js';
import { defaultMaxAge } from '../presentation.js';
import type { ReplayStore } from '../replays.js';
import type { AgentProfile, MandateReport } from '../report.js';
import { ReplaysUnavailable, useOnce } from '../use-once.js';
import { type Answering, answeringWith, signResponse } from './answer.js';
import { digestCall, type Permit, parseAudience, readAtMost, unpackEnvelope } from './envelope.js';
import { evidenceFile, type PermitEvidence } from './evidence-file.js';
import { acceptSignature, permitHeader } from './message-signature.js';
import { verifyRequest, whyUnclaimable } from './request.js';
import { type Call, callOf, checkRoutes, type Routes } from './routes.js';

export interface PermitOptions extends Demands {
  /** The origin by which agents reach this service. The `Host` header is never believed. */
  readonly audience: string;
  readonly routes: Routes;
  readonly replays: ReplayStore;
  /** The address that would claim from a bond. A demand for a bond needs it. */
  readonly claimant?: string;
  /** The seller's key. It signs each answer, so that a buyer can prove a refusal. */
  readonly signer?: Signer;
  readonly clock?: () => number;
}

/** What a handler is told about the request that it may serve. */
export interface Permitted {
  readonly agent: AgentProfile;
  /** Act on these arguments: they are the ones that were checked, with every number exact. */
  readonly operation: Call;
  /** The index of the receipt, in the agent's log, that released it. */
  readonly receipt: number;
  readonly report: MandateReport;
  /** Plain JSON to keep with the order. `verifyPermit` checks it at any later time, and it opens a claim. */
  readonly evidence: PermitEvidence;
}

export interface Incoming {
  readonly method: string;
  /** The path and query, as the framework will route them. */
  readonly target: string;
  readonly headers: Headers;
  readonly body: AsyncIterable<Uint8Array> | null;
}

export type PermitCheck = (
  incoming: Incoming,
) => Promise<Response | { permit: Permitted; body: Uint8Array<ArrayBuffer>; answering?: Answering }>;

function refusals(options: PermitOptions, audience: string) {
  const { principals, attesters, bond, jurisdictions, maxAge = defaultMaxAge, maxHeartbeat, routes } = options;
  const requires = {
    audience,
    // Never the list: it is the seller's customers.
    principals: principals === 'any' ? principals : undefined,
    routes: Object.fromEntries(
      Object.entries(routes).map(([route, to]) => [route, typeof to === 'string' ? to : null]),
    ),
    max_age_ms: maxAge,
    max_heartbeat_ms: maxHeartbeat,
    attesters,
    bond,
    arbiters: options.arbiters,
    claimant: options.claimant,
    seller: options.signer?.did,
    jurisdictions,
  };
  const challenge = { 'www-authenticate': `Mandate realm="${audience}"`, 'accept-signature': acceptSignature };
  return (status: number, error: string, reason: string, report?: MandateReport): Response =>
    Response.json(
      { error, reason, checks: report?.checks, requires },
      { status, headers: { 'cache-control': 'no-store', ...(status === 401 && challenge) } },
    );
}

/** The check behind every middleware. It yields the refusal to send, or the permit and the body that it covers. */
export function permitCheck(given: PermitOptions): PermitCheck {
  const options = checkedDemands(given);
  const { routes, replays, principals, signer, clock = Date.now } = options;
  const { origin: audience, host: server } = parseAudience(options.audience);
  checkRoutes(routes);
  const claimant = options.claimant === undefined ? undefined : readAddress(options.claimant);
  if (options.bond && !claimant) {
    throw new InputError('A demand for a bond needs `claimant`: your address, which alone could claim from it.');
  }
  const refuse = refusals(options, audience);

  function permittedCall({ call: digest, request }: Permit, body: Uint8Array): Call {
    let call: Call;
    try {
      call = callOf(routes, request.method, new URL(request.url), body);
    } catch (error) {
      throw new Unproven(messageOf(error));
    }
    if (digestCall(call) !== digest) throw new Unproven('The guard released another operation than this request is.');
    return call;
  }

  return async (incoming) => {
    const header = incoming.headers.get(permitHeader);
    if (header === null) return refuse(401, 'permit_required', 'This request needs a permit from a trusted mandate.');
    let answering: Answering | undefined;
    try {
      const most = limit('permit_body_bytes');
      const body = await readAtMost(incoming.body, most);
      if (!body) return refuse(413, 'body_too_large', `The body is over the limit of ${most} bytes.`);
      const envelope = await unpackEnvelope(header);
      // Read after the body, which a client can hold back until its permit has expired.
      const now = clock();
      const request = { method: incoming.method, url: audience + incoming.target, headers: incoming.headers, body };
      const verified = verifyRequest(envelope, request, audience, now);
      const { established, permit } = verified;
      // Only now, or anyone who has seen a mandate could ask whether its principal is a customer here.
      requireTrusted(established.root, principals);
      const operation = permittedCall(permit.subject, body);
      await useOnce(permit, replays, now);
      // Only a permit's one use is answered for. A signed refusal of its replay would take back what was served.
      answering = signer && answeringWith(signer, request, clock);
      const report = await judge(established, options, {
        now,
        permitted: true,
        operation: { ...operation, context: { server } },
        unclaimable: whyUnclaimable(verified, claimant),
      });
      if (report.result !== 'green' || !report.agent) {
        return signResponse(refuse(401, 'permit_refused', report.reason ?? '', report), answering);
      }
      const evidence = evidenceFile(request, operation, now);
      const { receipt } = permit.subject;
      return { permit: { agent: report.agent, operation, receipt, report, evidence }, body, answering };
    } catch (error) {
      if (error instanceof ReplaysUnavailable) return refuse(503, 'replay_store_unavailable', error.message);
      return signResponse(refuse(401, 'permit_refused', reasonOf(error)), answering);
    }
  };
}
