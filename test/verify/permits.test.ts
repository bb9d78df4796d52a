import { Readable } from 'node:stream';
import { deflateSync } from 'node:zlib';
import { Hono } from 'hono';
import { describe, expect, onTestFinished, test } from 'vitest';
import { sha256Hex } from '../../src/core/keys/bytes.js';
import { InputError } from '../../src/core/operation/errors.js';
import { exactEncoding } from '../../src/core/operation/json.js';
import { setLimits } from '../../src/core/operation/limits.js';
import { permitCheck } from '../../src/verify/permits/check.js';
import { digestCall, packEnvelope, parseAudience, unpackEnvelope } from '../../src/verify/permits/envelope.js';
import { fetchWithPermits } from '../../src/verify/permits/fetch.js';
import { expressPermits, honoPermits, requirePermit } from '../../src/verify/permits/middleware.js';
import { memoryReplays } from '../../src/verify/replays.js';
import {
  agent,
  audience,
  evidenceOf,
  issue,
  notary,
  now,
  payments,
  principal,
  statement,
  stranger,
} from './support.js';

const clock = () => now;
const routes = {
  'POST /pay': 'pay',
  'GET /pay/:to': ({ params }) => ({ tool: 'pay', args: { ...params, amount: 1 } }),
};
const seller = (more = {}) => ({
  principals: [principal.did],
  audience,
  routes,
  replays: memoryReplays(clock),
  clock,
  ...more,
});
const payment = '{"to":"bob","amount":45}';
const posting = (body = payment, type = 'application/json') => ({
  method: 'POST',
  body,
  headers: { 'content-type': type },
});
const readTooEarly = new InputError(
  'The body was read before its permit was checked. Put the permit middleware before any body parser.',
);

function limitTo(limits) {
  setLimits(limits);
  onTestFinished(() => setLimits({}));
}

/** The request that a buyer sends, when its guard permits whatever is asked. `forged` overrides parts of the permit. */
function requestFor(target: any = '/pay', init: any = posting(), forged: any = {}): Promise<any> {
  const { signer = notary, buyer = {}, request: covered = {}, ...terms } = forged;
  const onShop = { ...payments, allow_calls: [{ ...payments.allow_calls[0], server: 'shop.test' }] };
  async function permit({ request, ...call }) {
    const evidence = await evidenceOf({ mandates: [await issue({}, onShop)] });
    const subject = { audience, request: { ...request, ...covered }, call: digestCall(call), receipt: 7, ...terms };
    return packEnvelope({ ...evidence, permit: await statement('permit', evidence.status, signer, subject) });
  }
  return fetchWithPermits({ audience, routes, agent, clock, permit, fetch: async (sent) => sent, ...buyer })(
    target,
    init,
  );
}

const serving = (options = {}) =>
  requirePermit(seller(options), async (request, permit, ...rest) =>
    Response.json({ body: await request.text(), permit, rest }),
  );

async function refusalOf(response: Response) {
  const { error, reason } = await response.json();
  return `${response.status} ${error}: ${reason}`;
}

describe('a seller', () => {
  test('serves a permitted request once, with its body and what the guard released', async () => {
    const [serve, request] = [serving(), await requestFor()];

    expect(await (await serve(request.clone(), 'environment')).json()).toMatchObject({
      body: payment,
      rest: ['environment'],
      permit: {
        agent: { did: agent.did },
        operation: { tool: 'pay', args: { to: 'bob', amount: 45 } },
        receipt: 7,
        report: {
          checks: { in_scope: { status: 'pass', reason: 'The mandate covers it, and the guard released it.' } },
        },
      },
    });
    expect(await refusalOf(await serve(request))).toBe(
      '401 permit_refused: The permit has been used already, or is older than the replay store.',
    );
  });

  test('serves a request that has no body', async () =>
    expect(await (await serving()(await requestFor('/pay/bob', {}))).json()).toMatchObject({ body: '' }));

  test('tells a request with no permit what is required, and not who its customers are', async () => {
    const demands = {
      attesters: { auditor: [stranger.did] },
      bond: { asset: 'USD', amount: 1 },
      arbiters: [`0x${'a'.repeat(40)}`],
      claimant: `0x${'b'.repeat(40)}`,
      jurisdictions: ['EU'],
    };
    const response = await serving({ ...demands, maxHeartbeat: 9 })(new Request(`${audience}/pay`));

    expect([response.status, Object.fromEntries(response.headers)]).toEqual([
      401,
      {
        'accept-signature': 'mandate=("@method" "@target-uri" "content-digest" "mandate-permit");alg="ed25519"',
        'cache-control': 'no-store',
        'content-type': 'application/json',
        'www-authenticate': 'Mandate realm="https://shop.test"',
      },
    ]);
    expect(await response.json()).toEqual({
      error: 'permit_required',
      reason: 'This request needs a permit from a trusted mandate.',
      requires: {
        ...{ audience, routes: { 'POST /pay': 'pay', 'GET /pay/:to': null } },
        ...{ max_age_ms: 300_000, max_heartbeat_ms: 9, ...demands },
      },
    });
  });

  test.each([
    [{ signer: agent }, 'The permit has no valid signature by a key that may sign it.'],
    [{ expires: now }, 'The permit expired at 2030-01-01T00:01:00.000Z.'],
    [{ audience: 'https://bank.test' }, 'The permit is for "https://bank.test", not for this service.'],
    [{ request: { method: 'PUT' } }, 'The permit is for another method or URL.'],
    [{ request: { url: `${audience}/pay?more` } }, 'The permit is for another method or URL.'],
    [{ request: { digest: 'other' } }, 'The permit is for another body.'],
    [{ buyer: { agent: stranger } }, "The request is not signed, as it stands, by the mandate's agent."],
    [{ buyer: { routes: { 'POST /pay': 'browse' } } }, 'The guard released another operation than this request is.'],
  ])('refuses a permit that is not for this very request (%#)', async (forged, reason) =>
    expect(await refusalOf(await serving()(await requestFor('/pay', posting(), forged)))).toBe(
      `401 permit_refused: ${reason}`,
    ),
  );

  test('refuses a body, or a digest of it, that was changed on the way', async () => {
    const [body, digest] = [new Request(await requestFor(), { body: '{}' }), await requestFor()];
    digest.headers.set('content-digest', 'other');

    for (const request of [body, digest]) {
      expect(await refusalOf(await serving()(request))).toBe('401 permit_refused: The permit is for another body.');
    }
  });

  test('refuses a path that is not in its normal form, or is no operation', async () => {
    const target = '/a/../pay';
    const { method, headers, body } = await requestFor('/pay', posting(), { request: { url: audience + target } });

    expect(await refusalOf((await permitCheck(seller())({ method, target, headers, body })) as Response)).toBe(
      '401 permit_refused: The URL is not in its normal form.',
    );
    expect(await refusalOf(await serving({ routes: {} })(await requestFor()))).toBe(
      '401 permit_refused: No operation is mapped to "POST /pay".',
    );
  });

  test('refuses what the notary permitted outside the mandate, and shows the checks', async () => {
    const response = await serving()(await requestFor('/pay', posting('{"to":"bob","amount":51}')));

    expect(response.status).toBe(401);
    expect(await response.json()).toMatchObject({
      error: 'permit_refused',
      reason: '51 USD is over the cap of 50 for one call.',
      checks: { in_scope: { status: 'fail' } },
    });
  });

  test('reads a body up to the last byte of its limit', async () => {
    const [fitting, over] = [await requestFor(), await requestFor('/pay', posting(`${payment} `))];
    limitTo({ permit_body_bytes: payment.length });

    expect((await serving()(fitting)).status).toBe(200);
    const response = await serving()(over);
    expect(response.headers.has('www-authenticate')).toBe(false);
    expect(await refusalOf(response)).toBe('413 body_too_large: The body is over the limit of 24 bytes.');
  });

  test('owns up when its replay store is down', async () =>
    expect(await refusalOf(await serving({ replays: { claim: () => Promise.reject() } })(await requestFor()))).toBe(
      '503 replay_store_unavailable: The replay store cannot be reached, so nothing is accepted.',
    ));

  test('can sit behind a proxy, and never believes the host of a request', async () => {
    const { method, headers } = await requestFor();

    expect((await serving()(new Request('http://127.0.0.1:8080/pay', { method, headers, body: payment }))).status).toBe(
      200,
    );
  });

  test('must check the permit before it reads the body', async () => {
    const request = await requestFor();
    await request.text();

    await expect(serving()(request)).rejects.toEqual(readTooEarly);
  });
});

describe('a buyer', () => {
  test('sends its own headers and signal, but no fragment, and follows no redirect', async () => {
    const abort = new AbortController();
    const sent = await requestFor(new Request(`${audience}/pay/bob?a=1#part`, { headers: { own: 'kept' } }), {
      signal: abort.signal,
    });
    abort.abort();

    expect([sent.url, sent.headers.get('own'), sent.redirect]).toEqual([`${audience}/pay/bob?a=1`, 'kept', 'manual']);
    expect(sent.signal.aborted).toBe(true);
  });

  test('asks for no permit for another origin or an oversized body', async () => {
    limitTo({ permit_body_bytes: 5 });

    await expect(requestFor('https://bank.test/pay')).rejects.toEqual(
      new InputError('Permits here are for https://shop.test, not "https://bank.test".'),
    );
    await expect(requestFor()).rejects.toEqual(new InputError('The body is over the limit of 5 bytes.'));
  });
});

test('both sides check their routes at the start', () => {
  for (const start of [permitCheck, fetchWithPermits]) {
    expect(() => start(seller({ routes: { pay: 'pay' } }) as any)).toThrow('Write the route');
  }
});

test('an audience is a web origin and no more', () => {
  expect(parseAudience('http://127.0.0.1:8080/').host).toBe('127.0.0.1:8080');
  for (const other of ['shop', 'wss://shop.test', 'https://shop.test/pay', 'https://me@shop.test']) {
    expect(() => parseAudience(other)).toThrow(
      new InputError('The audience must be an origin with no path, such as https://pay.example.com.'),
    );
  }
});

test('an envelope is deflated JSON between colons, and no larger than a mandate', async () => {
  const header = `:${deflateSync('{"a":1}').toString('base64')}:`;

  expect(await unpackEnvelope(header)).toEqual({ a: 1 });
  for (const other of [`x${header}`, `${header}x`, ':AAAA:']) expect(await unpackEnvelope(other)).toBeUndefined();
  limitTo({ mandate_bytes: 6 });
  expect(await unpackEnvelope(header)).toBeUndefined();
});

test("a call's digest stays what it was, since buyer and seller may run different releases", () =>
  expect(digestCall({ tool: 'pay', args: { to: 'bob' } })).toBe(
    sha256Hex(`proof-of-mandate/permitted-call/v1\n${exactEncoding({ tool: 'pay', args: { to: 'bob' } })}`),
  ));

test("Hono's handler gets the body and the permit, and no request without one", async () => {
  const app = new Hono<any>().use(honoPermits(seller()));
  app.post('/pay', async (context) => context.text(`${context.get('permit').receipt} ${await context.req.text()}`));

  expect(await (await app.fetch(await requestFor())).text()).toBe(`7 ${payment}`);
  expect((await app.fetch(new Request(`${audience}/pay`, posting()))).status).toBe(401);
});

describe('the middleware for Express', () => {
  /** Resolves once the middleware has answered or passed on, and anything that would follow has had its turn. */
  async function through(sent: Request, before = (_: Readable): unknown => undefined) {
    const request: any = Readable.from([Buffer.from(await sent.arrayBuffer()), Buffer.alloc(0)]);
    Object.assign(request, {
      method: sent.method,
      originalUrl: new URL(sent.url).pathname,
      headers: Object.fromEntries(sent.headers),
    });
    await before(request);
    const events = [];
    await new Promise((resolve) => {
      const note = (event) => resolve(events.push(event));
      const writeHead = (status, headers) => ({
        end: (text) => note([status, headers['cache-control'], JSON.parse(text).error]),
      });
      expressPermits(seller())(request, { writeHead }, (error) => note(error ?? 'next'));
    });
    await new Promise(setImmediate);
    return { request, events };
  }

  test.each([
    ['application/json', JSON.parse(payment)],
    ['application/vnd.pay+JSON ; charset=utf-8', JSON.parse(payment)],
    ['application/jsonl', new TextEncoder().encode(payment)],
    ['text/notjson', new TextEncoder().encode(payment)],
  ])('hands on the permit, and a body of type %s as a parser would', async (type, body) => {
    const { request, events } = await through(await requestFor('/pay', posting(payment, type)));

    expect([events, request.permit.receipt, request.body, request._body]).toEqual([['next'], 7, body, true]);
  });

  test('does not parse a body that is not there', async () => {
    const { request, events } = await through(await requestFor('/pay/bob', { headers: posting().headers }));

    expect([events, request.body]).toEqual([['next'], new Uint8Array()]);
  });

  test('answers a refusal itself, and keeps the connection to do so', async () => {
    const sent = await requestFor();
    limitTo({ permit_body_bytes: 5 });

    const { request, events } = await through(sent);

    expect([events, request.destroyed]).toEqual([[[413, 'no-store', 'body_too_large']], false]);
  });

  test('must come before any body parser', async () =>
    expect((await through(await requestFor(), (request) => request.toArray())).events).toEqual([readTooEarly]));
});
