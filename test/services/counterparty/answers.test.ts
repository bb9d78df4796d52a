import { createHash, createPublicKey } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { getRequestListener } from '@hono/node-server';
import express from 'express';
import { Hono } from 'hono';
import { createVerifier, httpbis } from 'http-message-signatures';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { keyFromDid } from '../../../src/core/keys/did.js';
import { openPermitFetch, statusOf } from '../../../src/exports/index.js';
import { recordAnswer } from '../../../src/services/counterparty/answers.js';
import {
  expressPermits,
  honoPermits,
  memoryReplays,
  requirePermit,
  signerFromSeed,
  signRefund,
  verifyPermit,
} from '../../../src/verify/index.js';
import { answerIn } from '../../../src/verify/permits/answer.js';
import { sentenceFor } from '../../../src/verify/sentence.js';
import { scratchHome } from '../../support/home.js';
import { serve } from '../../support/server.js';
import { buyerHome, pay, payments, resign } from './support.js';

const routes = { 'POST /payments': 'pay' };
const key = signerFromSeed();

/** Each gives a Node listener that answers with what `reply` makes of the permit: a status, a body and headers. */
const frameworks = {
  fetch: (options, reply) => getRequestListener(requirePermit(options, (_, permit) => responseOf(reply(permit)))),
  Hono: (options, reply) =>
    getRequestListener(
      new Hono<any>().use(honoPermits(options)).all('*', (c) => responseOf(reply(c.get('permit')))).fetch,
    ),
  Express: (options, reply) =>
    express().use(expressPermits(options), (request, response) => {
      const { status, body, headers } = reply(request.permit);
      if (typeof body === 'string') return response.status(status).set(headers).send(body);
      response.writeHead(status, headers);
      Readable.fromWeb(body).pipe(response);
    }),
};

const responseOf = ({ body, ...init }) => new Response(body, init);

async function market(framework = frameworks.Hono, demands = {}, named = key.did) {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const host = `127.0.0.1:${(server.address() as any).port}`;
  const buyer = await buyerHome({ sellers: { [host]: named } });
  const terms = { audience: `http://${host}`, routes };
  const [permits, sent]: any[][] = [[], []];
  let next;
  const options = {
    ...terms,
    principals: [buyer.principal.did],
    replays: memoryReplays(() => 0),
    signer: key,
    ...demands,
  };
  server.on(
    'request',
    framework(options, (permit) => permits.push(permit) && next),
  );
  const send = (request) => sent.push(request.clone()) && fetch(request);
  const client = (more = {}) => openPermitFetch({ mandate: 'buyer', home: buyer.home, ...terms, fetch: send, ...more });
  const order = async (status, { body = 'Said.', headers = {}, amount = '20', ...more }: any = {}) => {
    next = { status, body, headers };
    return (await client(more)).fetch('/payments', {
      method: 'POST',
      body: `{"to":"alice","amount":${amount}}`,
      headers: { authorization: 'marker' },
    });
  };
  const used = async () => (await statusOf(buyer.home, 'buyer')).budgets[0].used;
  const log = async () => (await buyer.receipts('buyer')).map(({ body }) => sentenceFor(body)).join('\n');
  return { ...buyer, ...terms, host, permits, sent, client, order, used, log };
}

describe.each(Object.entries(frameworks))('with %s', (_, framework) => {
  test('only a signed refusal costs nothing, and each answer is on the receipts', async () => {
    const { order, used, log, host } = await market(framework);
    const costs = [];
    for (const [status, word] of [[201], [409], [500], [200, 'refused'], [402, 'served']]) {
      const response = await order(status, { headers: word ? { 'mandate-answer': word } : {} });
      expect([response.status, await response.text()]).toEqual([status, 'Said.']);
      costs.push(await used());
    }
    expect(costs).toEqual(['20', '20', '40', '40', '60']);
    expect(await log()).toMatch(/got its permit.\nThe seller refused call 4 \(HTTP 409, signed by z6Mk/);
    expect(await log()).toContain(`The seller ${host} signed a refusal, so receipt 4 costs nothing.`);
    expect(await log()).not.toContain('finished');
  });

  test('another implementation of RFC 9421 verifies the response, for that request and body alone', async () => {
    const { order, sent } = await market(framework);
    const response = await order(409);
    await order(201);
    const x = Buffer.from(keyFromDid(key.did)!).toString('base64url');
    const verify = createVerifier(
      createPublicKey({ key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' }),
      'ed25519',
    );
    const headers = Object.fromEntries(response.headers);
    const verdict = (change, { method, url, headers: asked } = sent[0]) =>
      httpbis.verifyMessage(
        { keyLookup: async () => ({ verify }), tolerance: 3600, requiredFields: ['@status', 'content-digest'] },
        { status: 409, headers, ...change },
        { method, url, headers: Object.fromEntries(asked) },
      );
    expect([await verdict({}), await verdict({ status: 201 }), await verdict({}, sent[1])]).toEqual([
      true,
      false,
      false,
    ]);
    expect(headers['content-digest']).toBe(`sha-256=:${createHash('sha256').update('Said.').digest('base64')}:`);
  });

  test('an event stream that never ends and a large body both arrive, signed without their bytes', async () => {
    const { order, log } = await market(framework);
    const events = new ReadableStream({ start: (stream) => stream.enqueue(Buffer.from('data: 1\n\n')) });
    const streamed = await order(200, { body: events, headers: { 'content-type': 'text/event-stream' } });
    expect(Buffer.from((await streamed.body!.getReader().read()).value!).toString()).toBe('data: 1\n\n');
    const large = await order(200, { body: new Blob(Array(48).fill('x'.repeat(65_536))).stream() });
    expect([(await large.text()).length, large.headers.get('content-digest')]).toEqual([48 * 65_536, null]);
    expect((await log()).match(/served call \d+ \(HTTP 200, signed by/g)).toHaveLength(2);
  });
});

describe('an agent gets no money back', () => {
  test('by replaying an order that was served, or with the refusal of another', async () => {
    const { order, sent, used, home } = await market();
    await order(201, {
      fetch: async (request) => sent.push(request.clone()) && fetch(request).then(() => new Response()),
    });
    const permit = sent[0].headers.get('mandate-permit');
    const [replayed, refused] = [await fetch(sent[0]), await order(409)];
    expect([replayed.status, replayed.headers.get('signature')]).toEqual([401, null]);
    for (const response of [replayed, refused]) {
      expect(await recordAnswer(home, 'buyer', await answerIn(response, permit))).toEqual({ call: 1, returned: false });
    }
    expect(await used()).toBe('20');
  });

  test.each([
    ['that nobody signed', { signer: undefined }, key.did],
    ['by a key that the mandate does not name', {}, signerFromSeed().did],
  ])('for a refusal %s, though the log says that it was refused', async (_, demands, named) => {
    const { order, used, log } = await market(frameworks.Hono, demands, named);
    await order(409);
    expect(await used()).toBe('20');
    expect(await log()).toContain(
      'The seller refused call 1 (HTTP 409, not signed by a seller that the mandate names).',
    );
  });

  test('twice, or for the permit of another log', async () => {
    const { order, sent, used, home, client, permits, issue, host } = await market();
    await order(201);
    const answer = await answerIn(await order(409), sent[1].headers.get('mandate-permit'));
    expect(await recordAnswer(home, 'buyer', answer)).toMatchObject({ returned: false });
    expect(await (await client()).refund(await signRefund(permits[1].evidence, key))).toMatchObject({
      returned: false,
    });
    await issue({ name: 'other', scope: payments, sellers: { [host]: key.did } });
    await expect(recordAnswer(home, 'other', answer)).rejects.toThrow('not about a permit of other');
    expect(await used()).toBe('20');
  });

  test('by naming a seller of its own', async () => {
    const { issue, agent, helper } = await buyerHome();
    await expect(issue({ name: 'buyer', scope: payments, sellers: { shop: agent.did } })).rejects.toThrow(
      "agent's key",
    );
    await expect(helper({ sellers: { shop: key.did } })).rejects.toThrow('comes from the root mandate');
  });
});

test('an order that fails the seller’s demands costs nothing either', async () => {
  const { order, used, permits } = await market(frameworks.Hono, { jurisdictions: ['CH'] });
  expect([(await order(201)).status, permits, await used()]).toEqual([401, [], '0']);
});

test('a refund by the named seller gives the budget back once, and a reissue does not charge it again', async () => {
  const { order, permits, used, cli, write, issue, host } = await market();
  await order(201);
  const refund = await signRefund(permits[0].evidence, key);
  const attach = async (statement) => cli(['attach', 'buyer', write('refund.json', JSON.stringify(statement))]);
  expect(await attach(await resign(refund, signerFromSeed()))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('sellers.'),
  });
  expect(await used()).toBe('20');
  expect([(await attach(refund)).code, await used(), (await attach(refund)).code]).toEqual([0, '0', 1]);
  const spend = [{ asset: 'USD', rate_limit: { amount: 100, per: '1h', by: 'to' } }, ...payments.spend];
  await issue({ name: 'buyer', scope: { ...payments, spend: spend.reverse() }, sellers: { [host]: key.did } });
  expect(await used()).toBe('0');
});

test('behind `mandate serve`, refusals and refunds give the budget back too', async () => {
  const set = await market();
  const server = await serve(set);
  const remote = { url: server.url, token: (await server.as('buyer', 'agent')).token };
  await set.order(409, remote);
  await set.order(201, remote);
  expect(await set.used()).toBe('20');
  const refund = await signRefund(set.permits[1].evidence, key);
  expect([(await (await set.client(remote)).refund(refund)).returned, await set.used()]).toEqual([true, '0']);
});

describe('evidence', () => {
  async function kept() {
    const set = await market();
    await set.order(201, { amount: '20.000000000000000000001' });
    const text = JSON.stringify(set.permits[0].evidence);
    return { ...set, text, trust: { principals: [set.principal.did], audience: set.audience } };
  }

  test('says who authorised what and when, years later and with no store, and holds no other header', async () => {
    const { text, trust, mandate, write, audience } = await kept();
    vi.useFakeTimers({ now: Date.now() + 10 * 365 * 86_400_000, toFake: ['Date'] });
    const report = await verifyPermit(text, trust).finally(() => vi.useRealTimers());
    expect(report).toMatchObject({
      result: 'green',
      agent: { did: mandate.agent, principal: mandate.principal, mandate: mandate.id },
      permit: { audience, receipt: 1, operation: { tool: 'pay' } },
    });
    expect(text).not.toContain('marker');
    const file = write('order.json', `\ufeff${JSON.stringify(JSON.parse(text), null, 2).replaceAll('\n', '\r\n')}`);
    const { stdout, code } = await (await scratchHome()).cli(['verify-permit', file, '--principal', mandate.principal]);
    expect([code, stdout]).toEqual([
      0,
      expect.stringContaining('pay {"to":"alice","amount":20.000000000000000000001}'),
    ]);
  });

  test('that is forged, cut or for another seller is red, with its reason', async () => {
    const { text, trust } = await kept();
    const file = JSON.parse(text);
    const cases = [
      [{ ...file, body: btoa(JSON.stringify(pay('bob').args)) }, {}, 'another body'],
      [{ ...file, operation: JSON.stringify(pay('alice', 50)) }, {}, 'another operation'],
      [{ ...file, url: 'https://other.example/payments' }, {}, 'not for this service'],
      [{ ...file, method: 'PUT' }, {}, 'another method'],
      [{ ...file, received: '2099-01-01T00:00:00Z' }, {}, 'expired'],
      [{ ...file, received: '2001-01-01T00:00:00Z' }, {}, 'in the future'],
      [{ ...file, received: 'never' }, {}, 'malformed'],
      [{ ...file, headers: { ...file.headers, signature: `mandate=:${'A'.repeat(86)}==:` } }, {}, 'not signed'],
      [text.slice(0, -9), {}, 'cut short'],
      [null, {}, 'cut short'],
      [file, { audience: 'https://other.example' }, 'another seller'],
      [file, { principals: [key.did] }, 'not one that is trusted'],
    ];
    for (const [given, options, reason] of cases) {
      const report = await verifyPermit(given, { ...trust, ...options });
      expect([report.result, report.permit, report.reason]).toEqual([
        'red',
        undefined,
        expect.stringContaining(reason),
      ]);
    }
  });
});

test('a copy of a mandate does not tell its holder whether its principal is a customer', async () => {
  const reasons = [];
  for (const demands of [{}, { principals: [key.did] }]) {
    const unsigned = (request) => request.headers.delete('signature') ?? fetch(request);
    reasons.push(
      (await (await (await market(frameworks.Hono, demands)).order(201, { fetch: unsigned })).json()).reason,
    );
  }
  expect(reasons).toEqual(Array(2).fill(expect.stringContaining('not signed')));
});
