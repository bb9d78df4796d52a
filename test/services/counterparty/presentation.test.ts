import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { timestamp } from '../../../src/core/keys/statement.js';
import { signMandate } from '../../../src/core/mandate/sign.js';
import { signCheckpoint } from '../../../src/core/receipts/checkpoint.js';
import { renew } from '../../../src/core/standing/lease.js';
import { castVote } from '../../../src/core/standing/votes.js';
import { attach } from '../../../src/services/counterparty/attestations.js';
import { present } from '../../../src/services/counterparty/present.js';
import { attest } from '../../../src/verify/attestation.js';
import { memoryReplays, parseCheckpoint, verifyMandate } from '../../../src/verify/index.js';
import { digestEvidence } from '../../../src/verify/presentation.js';
import { buyerHome, minute, pay, resign } from './support.js';

async function meeting(terms = {}) {
  const buyer = await buyerHome(terms);
  buyer.clock.stop();
  const show = (name = 'buyer', more = {}) => present(buyer.home, name, { audience: 'shop', ...more });
  const verify = async (shown, more = {}) =>
    verifyMandate(await shown, {
      principals: [buyer.principal.did],
      audience: 'shop',
      now: buyer.clock.now(),
      replays: memoryReplays(() => 0),
      ...more,
    });
  /** What an agent that holds its own key can make of a presentation. */
  const doctored = async (shown, change, agent = buyer.agent) => {
    const changed = { ...shown, ...change };
    const mandate = changed.mandates.at(-1).mandate;
    return { ...changed, proof: await resign(shown.proof, agent, { evidence: digestEvidence(changed) }, { mandate }) };
  };
  return { ...buyer, show, verify, doctored };
}

const red = (check, reason) => ({
  result: 'red',
  checks: { [check]: { status: 'fail', reason: expect.stringContaining(reason) } },
});
const green = { result: 'green' };

describe('valid', () => {
  test('a stranger learns what the agent is, may do, who answers for it and who can stop it', async () => {
    const { show, verify, mandate, principal } = await meeting({ constitution: 'Pay for work.', heartbeat: '5m' });
    expect(await verify(show(), { operation: pay() })).toMatchObject({
      result: 'green',
      checks: { valid: { status: 'pass' }, in_scope: { status: 'pass' }, live: { status: 'pass' } },
      agent: {
        did: mandate.agent,
        constitution: 'Pay for work.',
        scopes: [mandate.scope],
        principal: principal.did,
        guardians: { quorum: 1, members: [principal.did] },
      },
    });
  });

  test('an untrusted principal, another audience and another challenge are red', async () => {
    const { show, verify } = await meeting();
    const shown = await show('buyer', { challenge: 'one' });
    expect(await verify(shown, { challenge: 'one' })).toMatchObject(green);
    expect(await verify(shown, { principals: [signerFromSeed().did] })).toMatchObject(
      red('valid', 'not one that is trusted'),
    );
    expect(await verify(shown, { audience: 'bank' })).toMatchObject(red('valid', 'made for "shop"'));
    expect(await verify(shown, { challenge: 'two' })).toMatchObject(red('valid', 'replay'));
    expect(await verify(show(), { challenge: 'one' })).toMatchObject(red('valid', 'replay'));
  });

  test('a replay store accepts a presentation once, and none after it expires', async () => {
    const { show, verify, clock } = await meeting();
    const replays = memoryReplays(clock.now);
    const [first, second] = [await show(), await show()];
    expect(await verify(first, { replays })).toMatchObject(green);
    expect(await verify(first, { replays })).toMatchObject(red('valid', 'used already'));
    clock.advance(5 * minute);
    expect(await verify(second, { replays })).toMatchObject(red('valid', 'expired'));
  });

  test("a thief cannot present another's mandate with its own key", async () => {
    const { show, verify, doctored } = await meeting();
    expect(await verify(doctored(await show(), {}))).toMatchObject(green);
    expect(await verify(doctored(await show(), {}, signerFromSeed()))).toMatchObject(
      red('valid', 'no valid signature'),
    );
  });

  test('the agent cannot widen its mandate, be its own notary or show another head', async () => {
    const { show, verify, doctored, agent, spend } = await meeting();
    const shown = await show();
    const [signed] = shown.mandates;
    const wider = { ...signed, subject: { ...signed.subject, scope: { ...signed.subject.scope, spend: [] } } };
    expect(await verify(doctored(shown, { mandates: [wider] }))).toMatchObject(
      red('valid', 'mandate has no valid signature'),
    );
    const status = await resign(shown.status, agent);
    expect(await verify(doctored(shown, { status }))).toMatchObject(red('valid', 'status has no valid signature'));
    const head = await signCheckpoint(parseCheckpoint(shown.head)!, agent);
    expect(await verify(doctored(shown, { head }))).toMatchObject(red('valid', 'tree head is not signed'));
    await spend();
    expect(await verify(doctored(shown, { head: (await show()).head }))).toMatchObject(
      red('valid', 'another tree head'),
    );
  });

  test('any cut, any changed character and any other value is red, never an exception', async () => {
    const { show, verify } = await meeting({ heartbeat: '5m' });
    const shown = await show();
    const text = JSON.stringify(shown);
    expect(await verify(`\uFEFF${JSON.stringify(shown, null, 2).replaceAll('\n', '\r\n')}\r\n`)).toMatchObject(green);
    const place = fc.nat(text.length - 1);
    const damaged = fc.oneof(
      place.map((at) => text.slice(0, at)),
      place.map((at) => text.slice(0, at) + (text[at] === '7' ? '8' : '7') + text.slice(at + 1)),
      fc
        .tuple(fc.constantFrom(...Object.keys(shown)), fc.jsonValue())
        .map(([key, value]) => ({ ...shown, [key]: [value] })),
      fc.anything(),
    );
    await fc.assert(
      fc.asyncProperty(damaged, async (value) => {
        expect(await verify(value)).toMatchObject({ result: 'red', reason: expect.stringMatching(/\w/) });
      }),
      { numRuns: 400 },
    );
  });

  test("the counterparty's own mistakes are errors", async () => {
    const { show, verify } = await meeting();
    await expect(verify(show(), { principals: [] })).rejects.toThrow('at least one principal');
    await expect(verify(show(), { audience: undefined })).rejects.toThrow('audience');
    await expect(show('buyer', { lifetime: 61 * minute })).rejects.toThrow('no more than 1h');
  });
});

describe('live', () => {
  test('it says how stale it can be, and holds to the age that was demanded', async () => {
    const { show, verify, clock } = await meeting({ heartbeat: '10m' });
    const shown = await show();
    clock.advance(minute);
    expect(await verify(shown)).toMatchObject({ ...green, stale_ms: minute, lease_until: shown.leases[0].expires });
    expect(await verify(shown, { maxAge: minute })).toMatchObject(red('live', 'too old'));
    expect(await verify(shown, { now: clock.now() - 2 * minute })).toMatchObject(red('valid', 'in the future'));
  });

  test.each([
    ['freeze', 'frozen'],
    ['revoke', 'revoked'],
  ] as const)('after %s it is red', async (action, state) => {
    const { show, verify, home, principal } = await meeting();
    await castVote(home, 'buyer', action, principal);
    expect(await verify(show())).toMatchObject(red('live', state));
  });

  test('a frozen agent cannot stretch the last word that the notary gave', async () => {
    const { show, verify, doctored, home, principal, clock } = await meeting();
    const { status, head } = await show();
    await castVote(home, 'buyer', 'freeze', principal);
    clock.advance(5 * minute);
    expect(await verify(doctored(await show(), { status, head }), { maxAge: 60 * minute })).toMatchObject(
      red('live', 'too old'),
    );
  });

  test("with the agent's and the notary's keys both stolen, it still ends with the lease", async () => {
    const guardian = signerFromSeed();
    const terms = { heartbeat: '1m', guardians: { quorum: 1, members: [guardian.did] } };
    const { show, verify, doctored, clock, notary, agent, principal, home } = await meeting(terms);
    expect(await verify(show())).toMatchObject(green);
    clock.advance(minute);
    const shown = await show();
    const status = await resign(shown.status, notary, { state: 'live' });
    const leased = async (signer, length = minute) => [
      await resign(
        shown.leases[0],
        signer,
        { issued: timestamp(clock.now()) },
        { expires: timestamp(clock.now() + length) },
      ),
    ];
    const claim = async (leases) => verify(doctored(shown, { status, leases: await leases }));
    expect(await claim(shown.leases)).toMatchObject(red('live', 'lease expired'));
    expect(await claim([])).toMatchObject(red('live', 'no lease'));
    for (const signer of [agent, notary, principal]) {
      expect(await claim(leased(signer))).toMatchObject(red('live', 'no valid signature'));
    }
    expect(await claim(leased(guardian, minute + 1))).toMatchObject(red('live', 'more than 1m'));
    await renew(home, 'buyer', guardian);
    expect(await verify(show())).toMatchObject(green);
  });

  test('a counterparty can demand a heartbeat', async () => {
    const [without, leased] = [await meeting(), await meeting({ heartbeat: '5m' })];
    expect(await without.verify(without.show(), { maxHeartbeat: 5 * minute })).toMatchObject(red('live', 'heartbeat'));
    expect(await leased.verify(leased.show(), { maxHeartbeat: minute })).toMatchObject(red('live', 'heartbeat'));
    expect(await leased.verify(leased.show(), { maxHeartbeat: 5 * minute })).toMatchObject(green);
  });
});

test('in scope: a payee, an amount or a tool outside the mandate is red, and so is an unapproved ask', async () => {
  const { show, verify } = await meeting();
  const shown = await show();
  expect(await verify(shown)).toMatchObject({ ...green, checks: { in_scope: { status: 'not_asked' } } });
  expect(await verify(shown, { operation: pay('bob', 40) })).toMatchObject(green);
  expect(await verify(shown, { operation: pay('mallory') })).toMatchObject(red('in_scope', 'mallory'));
  expect(await verify(shown, { operation: pay('bob', 51) })).toMatchObject(red('in_scope', 'over the cap'));
  expect(await verify(shown, { operation: pay('bob', 41) })).toMatchObject(red('in_scope', 'approval'));
  expect(await verify(shown, { operation: { tool: 'wire' } })).toMatchObject(red('in_scope', 'wire'));
});

test('bonded: only what the reader finds counts', async () => {
  const { show, verify: check } = await meeting({ bond: { asset: 'USDC', amount: 1000 } });
  const arbiters = [`0x${'a'.repeat(40)}`];
  const verify = (shown, demands = {}) => check(shown, { arbiters, ...demands });
  const shown = await show();
  const bond = { asset: 'usdc', amount: 500 };
  const finding = (held, state = 'live') => ({ read: async () => ({ time: 0, state, bond: held }) });
  const full = { asset: 'USDC', amount: '1000', arbiters: { members: arbiters, quorum: 1 }, claims: true };
  expect((await verify(shown)).checks.bonded).toMatchObject({
    status: 'not_asked',
    reason: expect.stringContaining('only claimed'),
  });
  expect(await verify(shown, { bond })).toMatchObject(red('bonded', 'only claimed'));
  expect(await verify(shown, { bond, chain: finding(undefined) })).toMatchObject(red('bonded', 'holds none'));
  expect(await verify(shown, { bond, chain: finding({ ...full, amount: '999.99' }) })).toMatchObject(
    red('bonded', '1000 USDC claimed'),
  );
  expect(await verify(shown, { bond, chain: finding({ ...full, asset: 'JUNK' }) })).toMatchObject(
    red('bonded', 'JUNK'),
  );
  expect(await verify(shown, { bond: { ...bond, amount: 1001 }, chain: finding(full) })).toMatchObject(
    red('bonded', 'required'),
  );
  expect(await verify(shown, { bond, chain: finding(full) })).toMatchObject({
    ...green,
    checks: { bonded: { status: 'pass' } },
  });
  expect(await verify(shown, { chain: finding(full, 'frozen') })).toMatchObject(red('live', 'chain reports'));
  expect(await verify(shown, { chain: { read: () => Promise.reject(new Error('down')) } })).toMatchObject(
    red('live', 'could not be read'),
  );
});

test('jurisdiction: the mandate must name one that is demanded', async () => {
  const { show, verify } = await meeting();
  expect(await verify(show(), { jurisdictions: ['JP', 'us'] })).toMatchObject(green);
  expect(await verify(show(), { jurisdictions: ['JP'] })).toMatchObject(red('jurisdiction', 'US, EU, not "JP"'));
});

describe('a delegated mandate', () => {
  test("is green under the root's principal, for what every link allows", async () => {
    const { show, verify, helper, principal } = await meeting({ heartbeat: '5m' });
    const child = await helper({ heartbeat: '1m' });
    const shown = await show('buyer/helper');
    expect(await verify(shown, { operation: pay('alice', 10), jurisdictions: ['EU'] })).toMatchObject({
      ...green,
      agent: { did: child.agent, name: 'buyer/helper', principal: principal.did },
      lease_until: shown.leases[1].expires,
    });
    expect(await verify(shown, { operation: pay('bob', 5) })).toMatchObject(red('in_scope', 'bob'));
    expect(await verify(shown, { jurisdictions: ['US'] })).toMatchObject(red('jurisdiction', 'EU'));
  });

  test('is red once its parent stops', async () => {
    const { show, verify, helper, home, principal } = await meeting();
    await helper();
    await castVote(home, 'buyer', 'freeze', principal);
    expect(await verify(show('buyer/helper'))).toMatchObject(red('live', 'frozen'));
  });

  test('cannot be made up: not by a stranger, not with its own notary, and never wider than its root', async () => {
    const { show, verify, doctored, helper, agent, notary } = await meeting();
    const { signed } = await helper();
    const shown = await show('buyer/helper');
    const thief = signerFromSeed();
    const scope = { ...signed.subject.scope, spend: [], allow_calls: [{ tool: 'pay' }] };
    const madeUp = async (issuer, vouching, more = {}) => {
      const terms = { ...signed.subject, scope, agent: thief.did, principal: issuer.did, notary: vouching.did };
      const child = await signMandate(terms, issuer);
      const status = await resign(shown.status, vouching, {}, { mandate: child.mandate });
      return verify(doctored(shown, { mandates: [shown.mandates[0], child], status }, thief), more);
    };
    expect(await madeUp(agent, notary, { operation: pay() })).toMatchObject(green);
    expect(await madeUp(thief, notary)).toMatchObject(red('valid', 'delegation is broken'));
    expect(await madeUp(agent, thief)).toMatchObject(red('valid', 'status has no valid signature'));
    expect(await madeUp(agent, notary, { operation: pay('mallory') })).toMatchObject(red('in_scope', 'mallory'));
  });
});

test('an attestation counts only from a trusted key, in its role, for this issue and until it expires', async () => {
  const { show, verify, doctored, home, mandate, clock } = await meeting();
  const auditor = signerFromSeed();
  const attesters = { auditor: [auditor.did] };
  const word = (id = mandate.id, more = {}) =>
    attest(id, { role: 'auditor', claim: 'Reviewed.', ...more }, auditor, { now: clock.now(), lifetime: minute });
  const missing = red('valid', 'current attestation');
  expect(await verify(show(), { attesters })).toMatchObject(missing);
  await expect(attach(home, 'buyer', await word('0'.repeat(64)))).rejects.toThrow('another mandate');
  await expect(attach(home, 'buyer', await word(mandate.id, { head: { size: 1, root: '00' } }))).rejects.toThrow(
    'never had',
  );
  expect(
    await verify(doctored(await show(), { attestations: [await word('0'.repeat(64))] }), { attesters }),
  ).toMatchObject(missing);

  const attestation = await word();
  await attach(home, 'buyer', attestation);
  await expect(attach(home, 'buyer', attestation)).rejects.toThrow('no newer');
  const shown = await show();
  expect((await verify(shown, { attesters })).agent!.attestations).toMatchObject([
    { by: auditor.did, claim: 'Reviewed.' },
  ]);
  expect(await verify(shown, { attesters: { provider: [auditor.did] } })).toMatchObject(missing);
  expect(await verify(shown, { attesters: { auditor: [signerFromSeed().did] } })).toMatchObject(missing);
  clock.advance(minute);
  expect(await verify(shown, { attesters })).toMatchObject(missing);
});

test('nothing is green unless a copy of it would be red', async () => {
  const { show, verify, cli, principal, write } = await meeting();
  const shown = await show('buyer', { challenge: 'one' });
  for (const challenge of [undefined, ''])
    await expect(verify(shown, { replays: undefined, challenge })).rejects.toThrow('A copy of this presentation');
  expect(await verify(shown, { replays: undefined, challenge: 'one' })).toMatchObject(green);

  const command = ['verify-mandate', write('p.json', JSON.stringify(shown)), '--principal', principal.did];
  expect(await cli([...command, '--audience', 'shop'])).toMatchObject({ code: 2, stdout: '' });
});

test('the commands exit 0 for green and 1 for red', async () => {
  const { cli, principal, write } = await buyerHome();
  const { stdout } = await cli(['present', 'buyer', '--audience', 'shop']);
  const verify = (text) =>
    cli([
      'verify-mandate',
      write('p.json', text),
      '--principal',
      principal.did,
      '--audience',
      'shop',
      '--replays',
      'seen',
      '--operation',
      JSON.stringify(pay()),
    ]);
  expect(await verify(stdout)).toMatchObject({ code: 0, stdout: expect.stringContaining('GREEN') });
  expect(await verify(stdout)).toMatchObject({ code: 1, stdout: expect.stringContaining('used already') });
  expect(await verify(stdout.slice(0, 900))).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^RED\. It is malformed or cut short\. Not valid JSON/),
  });
});
