import { deflateSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { signStatement } from '../../../src/core/keys/statement.js';
import { signCheckpoint } from '../../../src/core/receipts/checkpoint.js';
import { formatNote } from '../../../src/core/receipts/note.js';
import { standingOf } from '../../../src/core/standing/chain.js';
import { newLease, submitLease } from '../../../src/core/standing/lease.js';
import { newVote, submitVote } from '../../../src/core/standing/votes.js';
import { openPermitFetch, present, statusOf } from '../../../src/exports/index.js';
import { attach } from '../../../src/services/counterparty/attestations.js';
import { attest } from '../../../src/verify/attestation.js';
import { parseNote } from '../../../src/verify/checkpoint.js';
import { cosign } from '../../../src/verify/cosignature.js';
import { cosignedAt, requirePermit, verifyCheckpoint, verifyFork, verifyMandate } from '../../../src/verify/index.js';
import { unpackEnvelope } from '../../../src/verify/permits/envelope.js';
import { signMessage } from '../../../src/verify/permits/message-signature.js';
import { digestEvidence } from '../../../src/verify/presentation.js';
import { buyerHome, minute, pay, resign } from './support.js';

/** The text, cut short or with a stretch of it replaced. */
function damagedText(text: string, scraps = fc.string({ unit: 'binary', maxLength: 3 })) {
  const place = fc.nat(text.length - 1);
  const spliced = fc
    .tuple(place, fc.nat(3), fc.oneof(scraps, fc.constantFrom('', ' ', '=', '0', ';', '"', ',')))
    .map(([at, cut, scrap]) => text.slice(0, at) + scrap + text.slice(at + cut));
  return fc
    .oneof({ arbitrary: spliced, weight: 4 }, { arbitrary: place.map((at) => text.slice(0, at)), weight: 1 })
    .filter((damaged) => damaged !== text);
}

const pathsIn = (value): string[][] =>
  typeof value === 'object' && value !== null
    ? Object.entries(value).flatMap(([key, member]) => [[key], ...pathsIn(member).map((path) => [key, ...path])])
    : [];

/** The JSON, with one member at any depth dropped or replaced. */
function damagedJson(whole: object) {
  const text = JSON.stringify(whole);
  const awkward = fc.constantFrom(undefined, null, '', -1, 1e308, [], {}, [null], { toString: 0 }, '\ud800');
  return fc
    .tuple(fc.constantFrom(...pathsIn(JSON.parse(text))), fc.oneof(awkward, fc.jsonValue({ maxDepth: 2 })))
    .map(([path, value]) => {
      const copy = JSON.parse(text);
      path.slice(0, -1).reduce((parent, key) => parent[key], copy)[path.at(-1)!] = value;
      return JSON.stringify(copy);
    })
    .filter((damaged) => damaged !== text)
    .map((damaged) => JSON.parse(damaged));
}

const holds = (cases, check, numRuns) =>
  fc.assert(
    fc.asyncProperty(cases, async (one) => void (await check(one))),
    { numRuns },
  );
const reason = expect.stringMatching(/\w+ \w+/);

/** A sub-agent with a lease and an attestation, so that its evidence has every part and the reader needs them all. */
async function attested() {
  const buyer = await buyerHome({ heartbeat: '5m' });
  buyer.clock.stop();
  const { id, agent } = await buyer.helper();
  const [auditor, now] = [signerFromSeed(), buyer.clock.now()];
  const word = await attest(id, { role: 'auditor', claim: 'Reviewed.' }, auditor, { now, lifetime: minute });
  await attach(buyer.home, 'buyer/helper', word);
  const demands = { principals: [buyer.principal.did], attesters: { auditor: [auditor.did] } };
  return { home: buyer.home, agent: (await buyer.home.keys.signerFor(agent))!, now, demands };
}

test('a damaged signed note is never taken for a signed one, and never throws', async () => {
  const [notary, witness] = [signerFromSeed(new Uint8Array(32)), signerFromSeed(new Uint8Array(32).fill(1))];
  const note = await signCheckpoint({ log: 'ab'.repeat(32), size: 7, root: new Uint8Array(32) }, notary);
  const cosigned = await cosign(note, witness, 5000);
  expect([verifyCheckpoint(note, notary.did)?.size, cosignedAt(cosigned, witness.did)]).toEqual([7, 5000]);
  const scraps = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 3 }),
    fc.constantFrom('\n', '\n\n', '\r', '— ', '\ud800'),
  );
  await holds(
    fc.oneof(damagedText(note, scraps), fc.string({ unit: scraps })),
    async (text) => {
      expect(verifyCheckpoint(text, notary.did)).toBeUndefined();
      expect(verifyFork({ log: '', notary: notary.did, seen: text, shown: note }, notary.did)).toBe(false);
      const parsed = parseNote(text);
      if (parsed) expect(formatNote(parsed)).toBe(text);
    },
    400,
  );
  // The notary's line is no part of what a witness signs.
  const witnessed = formatNote({ text: parseNote(note)!.text, signatures: parseNote(cosigned)!.signatures.slice(1) });
  await holds(
    damagedText(witnessed, scraps),
    async (text) => expect(cosignedAt(text, witness.did)).toBeUndefined(),
    200,
  );
});

test('a presentation damaged at any depth is red with a reason, even when its agent signs it again', async () => {
  const { home, agent, now, demands } = await attested();
  const { type, proof, ...evidence } = await present(home, 'buyer/helper', { audience: 'shop' });
  const verify = (shown) =>
    verifyMandate(JSON.stringify(shown), { ...demands, audience: 'shop', now, replays: { claim: async () => true } });
  const signed = async (parts) => {
    // Some damage leaves nothing that has a digest.
    const digest = await (async () => digestEvidence(parts))().catch(() => '');
    return { type, ...parts, proof: await resign(proof, agent, { evidence: digest }) };
  };
  expect(await verify(await signed(evidence))).toMatchObject({ result: 'green' });
  const red = { result: 'red', reason };
  await holds(
    damagedJson(evidence),
    async (parts) => expect(await verify(await signed(parts))).toMatchObject(red),
    300,
  );
  await holds(
    damagedJson({ type, proof }),
    async (parts) => expect(await verify({ ...evidence, ...parts })).toMatchObject(red),
    60,
  );
});

test('a damaged permit or signature gets 401 with a reason, and never reaches the handler', async () => {
  const { home, agent, now, demands } = await attested();
  const shop = { audience: 'http://127.0.0.1', routes: { 'POST /payments': 'pay' } };
  // Nothing counts as a replay here, or every case after the first would be refused for that alone.
  const replays = { claim: async () => true };
  let served = 0;
  const seller = requirePermit({ ...shop, ...demands, replays, clock: () => now }, () => Response.json(++served));
  const body = JSON.stringify(pay('alice', 5).args);
  let genuine!: Request;
  const keep = (request) => {
    genuine = request;
    return seller(request);
  };
  const buyer = await openPermitFetch({ ...shop, mandate: 'buyer/helper', home, fetch: keep });
  await buyer.fetch('/payments', { method: 'POST', body });
  const send = async (name, value) => {
    const message = { method: 'POST', url: genuine.url, headers: new Headers(genuine.headers) };
    message.headers.set(name, value);
    if (!name.startsWith('signature')) await signMessage(message, agent, now);
    return seller(new Request(message.url, { ...message, body }));
  };
  const packed = (envelope) => `:${deflateSync(JSON.stringify(envelope)).toString('base64')}:`;
  const envelope = (await unpackEnvelope(genuine.headers.get('mandate-permit')!)) as object;
  await send('mandate-permit', packed(envelope));
  expect(served).toBe(2);

  // Spaces, padding, leading zeros and base64's spare bits only spell the same structured field another way.
  const essence = (field) => field.replace(/ |=0*/g, '');
  const headers = ['signature', 'signature-input', 'content-digest'].map((name) => {
    const whole = genuine.headers.get(name)!;
    const damaged = damagedText(whole, fc.string({ maxLength: 3 })).filter(
      (text) => !essence(text).includes(essence(whole).slice(0, -2)),
    );
    return fc.tuple(fc.constant(name), damaged);
  });
  const permits = fc.oneof(
    damagedJson(envelope).map(packed),
    fc.base64String().map((text) => `:${text}:`),
  );
  for (const [cases, runs] of [
    [fc.tuple(fc.constant('mandate-permit'), permits), 300],
    [fc.oneof(...headers), 100],
  ]) {
    await holds(
      cases,
      async ([name, value]) => {
        const response = await send(name, value);
        expect({ status: response.status, ...(await response.json()) }).toMatchObject({ status: 401, reason });
      },
      runs,
    );
  }
  expect(served).toBe(2);
});

test('a damaged lease or vote is refused with a reason, and changes nothing', async () => {
  const { home, mandate, principal, clock, receipts } = await buyerHome({ heartbeat: '5m' });
  clock.stop();
  clock.advance(6 * minute);
  const standing = await home.journal('buyer').read(async (view) => standingOf(view, 'buyer'));
  const state = async () => (await statusOf(home, 'buyer')).state;
  for (const [submit, unsigned, before, after] of [
    [submitLease, newLease(mandate, clock.now()), 'suspended', 'live'],
    [submitVote, newVote(standing, { action: 'freeze' }, clock.now()), 'live', 'frozen'],
  ] as const) {
    const statement = await signStatement<unknown>(unsigned, principal);
    const { length } = await receipts('buyer');
    const refused = { code: 'invalid_statement', message: reason };
    await holds(
      damagedJson(statement),
      (damaged) => expect(submit(home, 'buyer', damaged)).rejects.toMatchObject(refused),
      100,
    );
    expect([await state(), (await receipts('buyer')).length]).toEqual([before, length]);
    await submit(home, 'buyer', statement);
    expect(await state()).toBe(after);
  }
});
