import { describe, expect, test } from 'vitest';
import { timestamp } from '../../src/core/keys/statement.js';
import { signedByPasskey } from '../support/passkey.js';
import { issuedAt } from '../support/policy.js';
import {
  delegate,
  guardian,
  hour,
  issue,
  log,
  minute,
  now,
  outcomeOf,
  principal,
  reportOn,
  statement,
  stranger,
} from './support.js';

const tooOld = "The notary's word, given at 2030-01-01T00:00:00.000Z, is too old. Ask for a new one.";
const unsigned = 'The lease has no valid signature by a key that may sign it.';

test.each([
  [{ state: 'frozen' }, {}, 'Its notary reports the mandate as "frozen".'],
  [{ issued: issuedAt }, { maxAge: minute + 1 }, 'green'],
  [{ issued: issuedAt }, { maxAge: minute }, tooOld],
  [{ issued: issuedAt, expires: now }, {}, tooOld],
  [{ issued: issuedAt }, { now: issuedAt + 5 * minute - 1 }, 'green'],
  [{ issued: issuedAt }, { now: issuedAt + 5 * minute }, tooOld],
])("the notary's word must be 'live', and recent (%#)", async (status, options, outcome) =>
  expect(await outcomeOf({ status }, options)).toBe(outcome),
);

test('the report gives the age of that word, which is never negative', async () => {
  const { stale_ms, checks } = await reportOn({ status: { issued: now - 2500 } });

  expect([stale_ms, checks.live.reason.split(';')[0]]).toEqual([2500, 'It was live 2.5 s ago']);
  expect((await reportOn({ status: { issued: now + 2500 } })).stale_ms).toBe(0);
});

test('an expired parent stops its delegation, whatever the notary says', async () => {
  const mandates = [await issue({}, { valid_until: '2m' }), await delegate()];

  expect(await outcomeOf({ mandates }, { now: now + minute - 1 })).toBe('green');
  expect(await outcomeOf({ mandates }, { now: now + minute })).toBe('The mandate "buyer" has expired.');
});

test.each([
  [async () => ({ state: 'live' }), 'green'],
  [async () => undefined, 'green'],
  [async () => ({ state: 'revoked' }), 'The chain reports the mandate as revoked.'],
  [() => Promise.reject(new Error('No answer.\nURL: /fake-key')), 'The chain could not be read: No answer.'],
])('a chain that is read can stop it too, and so can one that cannot be read (%#)', async (read, outcome) =>
  expect(await outcomeOf({}, { chain: { read } })).toBe(outcome),
);

describe('with a heartbeat', () => {
  async function leased(signer, subject = {}) {
    const signed = await issue({ heartbeat: 10 * minute });
    return { mandates: [signed], leases: [await statement('lease', signed, signer, subject)] };
  }

  test.each([
    [guardian, {}, 'green'],
    [principal, { issued: issuedAt }, 'green'],
    [principal, {}, unsigned],
    [stranger, { issued: issuedAt }, unsigned],
    [guardian, { expires: now }, 'The lease expired at 2030-01-01T00:01:00.000Z.'],
    [guardian, { expires: now + hour }, 'The lease claims to be good for more than 10m.'],
  ])(
    'the first lease may be by the principal, and each later one by a guardian (%#)',
    async (signer, subject, outcome) => expect(await outcomeOf(await leased(signer, subject))).toBe(outcome),
  );

  test("another mandate's lease is none", async () => {
    const leases = [null, await statement('lease', await issue(), guardian)];

    expect(await outcomeOf({ ...(await leased(guardian)), leases })).toBe(
      'The mandate "buyer" has a heartbeat, and no lease is shown for it.',
    );
  });

  test('the report says when the first of the leases ends', async () => {
    const { mandates, leases } = await leased(guardian);
    const child = await delegate({ heartbeat: minute });
    const shorter = await statement('lease', child, guardian, { expires: now + minute });

    const { lease_until, checks } = await reportOn({ mandates: [...mandates, child], leases: [...leases, shorter] });

    expect(lease_until).toBe(timestamp(now + minute));
    expect(checks.live.reason).toContain('Its lease ends at 2030-01-01T00:02:00.000Z.');
  });

  test('a counterparty can demand one, and a short one', async () => {
    const parts = await leased(guardian);

    expect(await outcomeOf(parts, { maxHeartbeat: 10 * minute })).toBe('green');
    for (const slow of [parts, {}]) {
      expect(await outcomeOf(slow, { maxHeartbeat: 9 * minute })).toBe('The mandate needs a heartbeat of 9m or less.');
    }
  });

  test.each([
    [guardian, [log], 'green'],
    [principal, [log], unsigned],
    [guardian, [], unsigned],
  ])("a passkey renews only if the guardian's own key invited it for this log (%#)", async (inviter, logs, outcome) => {
    const { mandates, leases } = await leased(guardian);

    expect(await outcomeOf({ mandates, leases: [await signedByPasskey(leases[0], inviter, guardian.did, logs)] })).toBe(
      outcome,
    );
  });
});
