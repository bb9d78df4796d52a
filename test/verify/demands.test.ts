import { describe, expect, test } from 'vitest';
import { signStatement, timestamp } from '../../src/core/keys/statement.js';
import { InputError } from '../../src/core/operation/errors.js';
import { attest, readAttestation } from '../../src/verify/attestation.js';
import {
  auditor,
  delegate,
  issue,
  minute,
  now,
  outcomeOf,
  payments,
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
  const holding = (bond) => ({ read: async () => ({ time: now, state: 'live', bond }) });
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
  ])('counts only as far as the chain holds it (%#)', async (chain, bond, check) => {
    const { checks } = await reportOn({ mandates: [await issue({ bond: usdc('100') })] }, { chain, bond });

    expect(said(checks.bonded)).toBe(check);
  });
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
