import { messageOf } from '../../core/operation/errors.js';
import { limit } from '../../core/operation/limits.js';
import { quoted } from '../../core/operation/text.js';
import { checkedDemands, type Demands } from '../demands.js';
import { establish, reasonOf, shortLived, Unproven } from '../evidence.js';
import { judge } from '../judge.js';
import { defaultMaxAge } from '../presentation.js';
import type { ReplayStore } from '../replays.js';
import type { AgentProfile, MandateReport } from '../report.js';
import { ReplaysUnavailable, useOnce } from '../use-once.js';
import { digestCall, type Envelope, type Permit, parseAudience, readAtMost, unpackEnvelope } from './envelope.js';
import { acceptSignature, contentDigest, isSignedBy, permitHeader } from './message-signature.js';
import { type Call, callOf, checkRoutes, type Routes } from './routes.js';

export interface PermitOptions extends Demands {
  /** The origin by which agents reach this service. The `Host` header is never believed. */
  readonly audience: string;
  readonly routes: Routes;
  readonly replays: ReplayStore;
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
) => Promise<Response | { permit: Permitted; body: Uint8Array<ArrayBuffer> }>;

function refusals(options: PermitOptions, audience: string) {
  const { principals, attesters, bond, jurisdictions, maxAge = defaultMaxAge, maxHeartbeat, routes } = options;
  const requires = {
    audience,
    principals,
    routes: Object.fromEntries(
      Object.entries(routes).map(([route, to]) => [route, typeof to === 'string' ? to : null]),
    ),
    max_age_ms: maxAge,
    max_heartbeat_ms: maxHeartbeat,
    attesters,
    bond,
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
  const { routes, replays, principals, clock = Date.now } = options;
  const { origin: audience, host: server } = parseAudience(options.audience);
  checkRoutes(routes);
  const refuse = refusals(options, audience);

  function verifyPermit(envelope: unknown, { method, target, headers }: Incoming, body: Uint8Array, now: number) {
    const established = establish(envelope, principals, now);
    const { root, mandate } = established;
    const expected = { type: 'permit', mandate: mandate.id, signers: [root.notary], now };
    const permit = shortLived<Permit>((envelope as Envelope).permit, expected, now);
    const { request, audience: meant } = permit.subject;
    const url = audience + target;
    if (meant !== audience) throw new Unproven(`The permit is for ${quoted(meant)}, not for this service.`);
    if (request.method !== method || request.url !== url)
      throw new Unproven('The permit is for another method or URL.');
    // Frameworks differ on whether `/a/../b` is `/b`, so such a path could reach a handler that it was not judged for.
    if (new URL(url).href !== url) throw new Unproven('The URL is not in its normal form.');
    if (request.digest !== contentDigest(body) || headers.get('content-digest') !== request.digest) {
      throw new Unproven('The permit is for another body.');
    }
    if (!isSignedBy({ method, url, headers }, mandate.agent, now)) {
      throw new Unproven("The request is not signed, as it stands, by the mandate's agent.");
    }
    return { established, permit };
  }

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
    try {
      const most = limit('permit_body_bytes');
      const body = await readAtMost(incoming.body, most);
      if (!body) return refuse(413, 'body_too_large', `The body is over the limit of ${most} bytes.`);
      const envelope = await unpackEnvelope(header);
      // Read after the body, which a client can hold back until its permit has expired.
      const now = clock();
      const { established, permit } = verifyPermit(envelope, incoming, body, now);
      const operation = permittedCall(permit.subject, body);
      await useOnce(permit, replays, now);
      const question = { now, permitted: true, operation: { ...operation, context: { server } } };
      const report = await judge(established, options, question);
      if (report.result !== 'green' || !report.agent) return refuse(401, 'permit_refused', report.reason ?? '', report);
      return { permit: { agent: report.agent, operation, receipt: permit.subject.receipt, report }, body };
    } catch (error) {
      if (error instanceof ReplaysUnavailable) return refuse(503, 'replay_store_unavailable', error.message);
      return refuse(401, 'permit_refused', reasonOf(error));
    }
  };
}
