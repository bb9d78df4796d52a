import { describe, expect, test } from 'vitest';
import { keyFromDid } from '../../src/core/keys/did.js';
import { signStatement, timestamp } from '../../src/core/keys/statement.js';
import { InputError } from '../../src/core/operation/errors.js';
import { attest, readAttestation } from '../../src/verify/attestation.js';
import { didDocument, readDomain } from '../../src/verify/domain.js';
import {
  auditor,
  delegate,
  issue,
  minute,
  now,
  outcomeOf,
  payments,
  principal,
  reportOn,
  statement,
  stranger,
} from './support.js';

const said = ({ status, reason }) => `${status}: ${reason}`;

describe('an operation', () => {
  const paying = (to, amount) => ({ operation: { tool: 'pay', args: { to, amount } } });

  test.each([
    [20, 'pass: The mandate allows it. Only a permit shows that a rolling budget has room.'],
    [45, "fail: An amount above 40 needs a person's approval. Only a permit shows that one was given."],
    [51, 'fail: 51 USD is over the cap of 50 for one call.'],
  ])('of %d is judged by the mandate', async (amount, check) =>
    expect(said((await reportOn({}, paying('bob', amount))).checks.in_scope)).toBe(check),
  );

  test('must pass each mandate of a chain, on the server that it names', async () => {
    const mandates = [await issue(), await delegate({}, { allow_calls: [{ tool: '*', server: 'shop' }] })];
    const on = (server, { operation }) => outcomeOf({ mandates }, { operation: { ...operation, server } });

    expect(await on('shop', paying('bob', 20))).toBe('green');
    expect(await on('shop', paying('eve', 20))).toContain('"to" is "eve"');
    expect(await on('bank', paying('bob', 20))).toContain('does not allow the tool "pay"');
  });
});

describe('a bond', () => {
  const usdc = (amount) => ({ asset: 'USDC', amount });
  const [judge, second, friend] = ['a', 'b', 'c'].map((digit) => `0x${digit.repeat(40)}`);
  const paidBy = (...members) => ({ arbiters: { members, quorum: 1 } });
  const holding = (bond) => ({
    read: async () => ({ time: now, state: 'live', bond: { ...paidBy(judge), claims: true, ...bond } }),
  });
  const held = 'At 2030-01-01T00:01:00.000Z the chain held';

  test.each([
    [undefined, undefined, 'not_asked: A bond of 100 USDC is only claimed: no chain was read.'],
    [undefined, usdc(1), 'fail: A bond of 100 USDC is only claimed: no chain was read.'],
    [{ read: () => Promise.reject(new Error('Down.')) }, usdc(1), 'fail: The chain could not be read: Down.'],
    [{ read: async () => undefined }, usdc(1), 'fail: A bond of 100 USDC is only claimed: the chain holds none.'],
    [holding(usdc('100')), undefined, `pass: ${held} 100 USDC.`],
    [holding({ asset: 'usdc', amount: '150' }), usdc(150), `pass: ${held} 150 usdc.`],
    [holding(usdc('99.9')), usdc(1), `fail: ${held} 99.9 USDC, not the 100 USDC claimed.`],
    [holding(usdc('100')), usdc('100.1'), `fail: ${held} 100 USDC, not the 100.1 USDC required.`],
    [holding({ asset: 'DAI', amount: '100' }), undefined, `not_asked: ${held} 100 DAI, not the 100 USDC claimed.`],
    [holding({ ...usdc('60'), locked: '40' }), usdc(60), `pass: ${held} 60 USDC besides 40 that claims lock.`],
    [
      holding({ ...usdc('60'), locked: '40' }),
      usdc(61),
      `fail: ${held} 60 USDC besides 40 that claims lock, not the 61 USDC required.`,
    ],
    [{ read: async () => ({ time: now, state: 'live', withheld: 'Notice runs.' }) }, usdc(1), 'fail: Notice runs.'],
    [holding({ ...usdc('100'), ...paidBy(judge, second) }), usdc(1), `pass: ${held} 100 USDC.`],
    ...[usdc(1), undefined].map((demand) => [
      holding({ ...usdc('100'), ...paidBy(judge, friend) }),
      demand,
      `${demand ? 'fail' : 'not_asked'}: ${held} 100 USDC, but it is paid out by ${friend}, not accepted here as an arbiter.`,
    ]),
  ])(
    'counts only as far as the chain holds it, unlocked and with accepted arbiters (%#)',
    async (chain, bond, check) => {
      const { checks } = await reportOn(
        { mandates: [await issue({ bond: usdc('100') })] },
        { chain, bond, arbiters: [judge.toUpperCase(), second] },
      );

      expect(said(checks.bonded)).toBe(check);
    },
  );
});

test.each([
  [['US', 'EU'], undefined, ['CH', ' eu '], 'pass: The mandate names US, EU.'],
  [['US', 'EU'], ['EU'], ['US', 'CH'], 'fail: The mandate names EU, not "US" or "CH".'],
  [undefined, ['EU'], ['EU'], 'fail: The mandate names no jurisdiction, not "EU".'],
])(
  'a region counts when the root names it and no delegation drops it (%#)',
  async (root, child, jurisdictions, check) => {
    const mandates = [
      await issue({}, { ...payments, jurisdiction: root }),
      await delegate({}, { jurisdiction: child }),
    ];

    expect(said((await reportOn({ mandates }, { jurisdictions })).checks.jurisdiction)).toBe(check);
  },
);

describe('an attestation', () => {
  const claim = { role: 'auditor', claim: 'Reviewed.' } as const;
  const attesters = { auditor: [auditor.did], provider: undefined };
  const attested = (mandate, fields = {}, signer = auditor, lifetime = minute) =>
    attest(mandate, { ...claim, ...fields }, signer, { now, lifetime });

  test('reads back as it was made, with the head that was examined', async () => {
    const head = { size: 3, root: 'ab' };
    const read = { ...claim, by: auditor.did, mandate: 'm', issued: timestamp(now), expires: timestamp(now + minute) };

    expect(readAttestation(await attested('m'))).toStrictEqual([read]);
    expect(readAttestation(await attested('m', { head }))).toEqual([{ ...read, head }]);
    expect(readAttestation(await attested('m', { role: 'provider', claim: 'x'.repeat(500) }))).toHaveLength(1);
  });

  test.each([
    { role: 'friend' },
    { claim: ' ' },
    { claim: 1 },
    { claim: 'x'.repeat(501) },
    { head: null },
    { head: { size: 1.5, root: 'ab' } },
    { head: { size: 1 } },
  ])('with a malformed claim is neither made nor read (%#)', async (fields) => {
    expect(() => attested('m', fields)).toThrow(
      new InputError('An attestation needs a role and a claim of 1 to 500 characters.'),
    );
    expect(readAttestation(await statement('attestation', { mandate: 'm' }, auditor, { ...claim, ...fields }))).toEqual(
      [],
    );
  });

  test('is a statement of that type, with a date', async () => {
    const { subject, ...rest } = await attested('m');
    const dated = (issued) => signStatement({ ...rest, subject: { ...subject, issued }, signatures: [] }, auditor);
    const others = [null, await statement('lease', rest, auditor, claim), await dated(2030), await dated('soon')];

    expect(others.flatMap(readAttestation)).toEqual([]);
  });

  test('counts from a trusted key, in its role, for this mandate and until it expires', async () => {
    const signed = await issue();
    const { mandate } = signed;
    const attestations = [
      await attested(mandate, { role: 'provider' }),
      await attested('other'),
      await attested(mandate, {}, stranger),
      await attested(mandate, {}, auditor, 0),
    ];
    const good = await attested(mandate);

    expect(await outcomeOf({ mandates: [signed], attestations }, { attesters })).toBe(
      'No auditor that is trusted here has a current attestation to it.',
    );
    const { agent } = await reportOn({ mandates: [signed], attestations: [...attestations, good] }, { attesters });
    expect(agent.attestations).toEqual(readAttestation(good));
  });
});

describe('a stranger', () => {
  const any = { principals: 'any' };
  const mandates = async () => [await issue({}, payments, stranger)];

  test.each([
    [{}, 'would accept everybody'],
    [{ jurisdictions: ['US'], maxHeartbeat: 1, attesters: { auditor: undefined } }, 'would accept everybody'],
    [{ bond: { asset: 'USD', amount: 0 }, arbiters: [`0x${'a'.repeat(40)}`] }, 'would accept everybody'],
    [{ bond: { asset: 'USD', amount: 1 } }, 'must name the arbiters'],
    [{ principals: undefined, accept: () => true }, 'Name at least one principal'],
  ])('is not let in by a demand that anybody meets (%#)', (demands, message) =>
    expect(reportOn({}, { ...any, ...demands })).rejects.toThrow(message),
  );

  test('is let in by an attestation that is trusted', async () => {
    const [signed] = await mandates();
    const word = await attest(signed.mandate, { role: 'auditor', claim: 'Fine.' }, auditor, { now, lifetime: minute });
    const demands = { ...any, attesters: { auditor: [auditor.did] } };

    expect(await outcomeOf({ mandates: [signed], attestations: [word] }, demands)).toBe('green');
    expect(await outcomeOf({ mandates: [signed] }, demands)).toContain('No auditor');
  });

  test.each([
    [async (agent) => agent.principal === stranger.did, 'green'],
    [() => false, 'This agent is not accepted here.'],
    [() => 'yes', 'This agent is not accepted here.'],
    [() => Promise.reject(new Error('postgres://secret')), 'Whether this agent is accepted here could not be decided.'],
  ])("is let in by the seller's own function only when it says true (%#)", async (accept, outcome) =>
    expect(await outcomeOf({ mandates: await mandates() }, { ...any, accept })).toBe(outcome),
  );

  test('is not let in by that function once a check has failed, or with a mandate that cannot be shown', async () => {
    const demands = { ...any, accept: () => true };

    expect(await outcomeOf({ status: { state: 'frozen' } }, demands)).toContain('frozen');
    expect(await outcomeOf({ mandates: [await issue({ constitution: {} })] }, demands)).toContain('malformed');
  });
});

describe("a principal's domain", () => {
  const document: any = didDocument('acme.example', principal.did);
  const x = Buffer.from(keyFromDid(principal.did)!).toString('base64url');
  const jwk = { id: '#1', publicKeyJwk: { kty: 'OKP', crv: 'Ed25519', x } };

  test.each([
    ['lists its key', document, true],
    [
      'lists it as a JWK',
      { ...document, verificationMethod: [jwk], assertionMethod: ['did:web:acme.example#1'] },
      true,
    ],
    ['embeds it', { id: document.id, assertionMethod: [jwk] }, true],
    ['lists it for another purpose', { ...document, assertionMethod: [] }, false],
    ['lists another key', didDocument('acme.example', stranger.did), false],
    ['is of another domain', didDocument('other.example', principal.did), false],
    ['is not a document', null, false],
  ])('whose document %s is shown, or not at all', async (_, found, shown) => {
    const report = await reportOn(
      { mandates: [await issue({ domain: 'acme.example' })] },
      { domains: async () => found },
    );

    expect([report.result, report.agent.domain]).toEqual(['green', shown ? 'acme.example' : undefined]);
    expect(JSON.stringify(report).includes('acme')).toBe(shown);
  });

  test('is looked up only by choice, if it is a name, and for an agent that passes', async () => {
    const asked = [];
    const domains = async (domain) => asked.push(domain);
    const claiming = async (domain, parts = {}, options = { domains }) =>
      (await reportOn({ mandates: [await issue({ domain })], ...parts }, options)).agent.domain;

    expect(await claiming('acme.example', {}, {} as any)).toBeUndefined();
    await claiming('acme.example', { status: { state: 'frozen' } });
    for (const domain of ['127.0.0.1', '0x7f.1', '[::1]', 'a.example/x', 'u@a.example', 'a.example#', 7])
      await claiming(domain);
    await claiming('acme.example');
    expect(asked).toEqual(['acme.example']);
    expect(['did:web:Acme.example%3A8443', 'аcme.example'].map(readDomain)).toEqual([
      'acme.example:8443',
      'xn--cme-5cd.example',
    ]);
  });
});
