import { describe, expect, test } from 'vitest';
import { toHex } from '../../src/core/keys/bytes.js';
import { keyFromDid } from '../../src/core/keys/did.js';
import { InputError } from '../../src/core/operation/errors.js';
import { setLimits } from '../../src/core/operation/limits.js';
import { signCheckpoint } from '../../src/core/receipts/checkpoint.js';
import { establish } from '../../src/verify/evidence.js';
import { memoryReplays } from '../../src/verify/replays.js';
import {
  agent,
  auditor,
  delegate,
  evidenceOf,
  guardian,
  helper,
  hour,
  issue,
  log,
  notary,
  now,
  outcomeOf,
  presentationOf,
  principal,
  reportOn,
  second,
  stranger,
  treeRoot,
  verify,
} from './support.js';

const malformed = 'It is malformed or cut short.';

test('a sound presentation is green, and says who the agent is and what was not asked', async () => {
  const signed = await issue({ constitution: 'Buy paper.' });

  expect(await reportOn({ mandates: [signed] })).toEqual({
    result: 'green',
    checks: {
      valid: { status: 'pass', reason: 'The agent holds the key of "buyer", which goes back to a trusted principal.' },
      in_scope: { status: 'not_asked', reason: 'No operation was given.' },
      live: {
        status: 'pass',
        reason:
          "It was live 0.0 s ago; a freeze since then would not show. It has no heartbeat: this is the notary's word alone.",
      },
      bonded: { status: 'not_asked', reason: 'The mandate has no bond.' },
      jurisdiction: { status: 'not_asked', reason: 'The mandate names US, EU.' },
    },
    agent: {
      did: agent.did,
      name: 'buyer',
      mandate: signed.mandate,
      constitution: 'Buy paper.',
      attestations: [],
      scopes: [signed.subject.scope],
      principal: principal.did,
      guardians: { quorum: 1, members: [guardian.did] },
    },
    stale_ms: 0,
  });
});

test('nothing is known from an invalid one', async () => {
  const reason = 'It is not a presentation.';
  const unknown = { status: 'fail', reason: 'It cannot be known without a valid presentation.' };

  expect(await verify({})).toEqual({
    result: 'red',
    reason,
    checks: {
      valid: { status: 'fail', reason },
      in_scope: unknown,
      live: unknown,
      bonded: unknown,
      jurisdiction: unknown,
    },
  });
});

test('it may come as JSON text, and a fault in that text is named', async () => {
  expect((await verify(`\ufeff${JSON.stringify(await presentationOf())}\n`)).result).toBe('green');
  expect((await verify('{"a":1,"a":2}')).reason).toMatch(/^It is malformed or cut short\. .*"a"/);
  expect((await verify(null)).reason).toBe(malformed);
});

test.each([
  [{ principals: [] }, 'Name at least one principal whose mandates you trust, or say "any" to accept strangers.'],
  [
    { principals: principal.did },
    'Name at least one principal whose mandates you trust, or say "any" to accept strangers.',
  ],
  [{ audience: '' }, 'Name the audience: the name or origin by which the agent knows you.'],
  [{ bond: { asset: 'USD', amount: '-1' } }, 'The least bond must be a plain decimal.'],
  [{ operation: { args: {} } }, 'An operation needs a "tool".'],
])("the counterparty's own mistake is an error (%#)", (options, message) =>
  expect(verify({}, options)).rejects.toEqual(new InputError(message)),
);

test('the principal must be a trusted one, named by DID or in hexadecimal', async () => {
  expect(await outcomeOf({}, { principals: [stranger.did, toHex(keyFromDid(principal.did))] })).toBe('green');
  expect(await outcomeOf({}, { principals: [stranger.did] })).toBe(
    `The principal ${principal.did} is not one that is trusted here.`,
  );
  expect(await outcomeOf({ mandates: [await issue({ principal: principal.did }, {}, stranger)] })).toBe(
    'The mandate has no valid signature by a key that may sign it.',
  );
});

describe("the agent's proof", () => {
  test.each([
    [{ signer: stranger }, 'The presentation has no valid signature by a key that may sign it.'],
    [{ proof: { evidence: 'other' } }, 'It was changed after the agent signed it.'],
    [{ proof: { audience: 'bank' } }, 'It was made for "bank", not for you.'],
    [{ proof: { expires: now } }, 'The presentation expired at 2030-01-01T00:01:00.000Z.'],
    [{ proof: { expires: now + hour } }, 'green'],
    [{ proof: { expires: now + hour + 1 } }, 'The presentation claims to be good for more than 1h.'],
    [{ proof: { issued: now + 30 * second } }, 'green'],
    [
      { proof: { issued: now + 30 * second + 1 } },
      'The presentation is dated 2030-01-01T00:01:30.001Z, which is in the future. Check the clocks.',
    ],
  ])('is by its key, for this evidence and audience, and short-lived (%#)', async (parts, outcome) =>
    expect(await outcomeOf(parts)).toBe(outcome),
  );

  test('covers each part of the evidence', async () => {
    const shown = await presentationOf();

    for (const part of ['leases', 'attestations']) {
      expect((await verify({ ...shown, [part]: [shown.status] })).reason).toBe(
        'It was changed after the agent signed it.',
      );
    }
  });

  test('answers the challenge, if there is one', async () => {
    const parts = { proof: { challenge: 'abc' } };

    expect([await outcomeOf(parts), await outcomeOf(parts, { challenge: 'abc' })]).toEqual(['green', 'green']);
    expect(await outcomeOf(parts, { challenge: 'abd' })).toBe(
      'It does not answer your challenge, so it may be a replay.',
    );
  });

  test('is accepted once by a replay store', async () => {
    const [shown, replays] = [await presentationOf(), memoryReplays(() => now)];

    expect((await verify(shown, { replays })).result).toBe('green');
    expect((await verify(shown, { replays })).reason).toBe(
      'The presentation has been used already, or is older than the replay store.',
    );
    expect(await outcomeOf({}, { replays })).toBe('green');
  });
});

describe('the evidence', () => {
  test('has each of its parts, and not too many of them', async () => {
    const shown = await presentationOf();
    const many = (count) => Array(count).fill(shown.status);

    for (const part of [{ mandates: [] }, { mandates: {} }, { leases: '' }, { attestations: many(33) }, { head: 1 }]) {
      expect((await verify({ ...shown, ...part })).reason).toBe(malformed);
    }
    expect(await outcomeOf({ attestations: many(32) })).toBe('green');
  });

  test('has as many mandates and leases as delegation allows', async ({ onTestFinished }) => {
    onTestFinished(() => setLimits({}));
    const mandates = [await issue(), await delegate()];

    setLimits({ delegations: 1 });
    expect(await outcomeOf({ mandates, leases: mandates })).toBe('green');
    setLimits({ delegations: 0 });
    expect([await outcomeOf({ mandates }), await outcomeOf({ leases: mandates })]).toEqual([malformed, malformed]);
  });

  test("has the notary's head of this log, and the notary's status for that head", async () => {
    const head = (fields, signer) => signCheckpoint({ log, size: 3, root: treeRoot, ...fields }, signer);

    for (const other of [await head({}, stranger), await head({ log: 'f'.repeat(64) }, notary)]) {
      expect(await outcomeOf({ head: other })).toBe("The tree head is not signed by the mandate's notary for its log.");
    }
    for (const status of [{ size: 4 }, { root: 'f'.repeat(64) }]) {
      expect(await outcomeOf({ status })).toBe('The status was given for another tree head.');
    }
  });

  test('has its mandate verified only once, unless that is very long', async () => {
    const mandateIn = (evidence) => establish(evidence, [principal.did], now).mandate;
    const short = await evidenceOf();
    const long = await evidenceOf({ mandates: [await issue({ constitution: 'x'.repeat(65_536) })] });
    const first = mandateIn(short);

    expect(mandateIn(long)).not.toBe(mandateIn(long));
    expect(mandateIn(structuredClone(short))).toBe(first);
  });

  test('cannot fill the memory with mandates: at most 256 are kept', async () => {
    const evidence = await evidenceOf();
    const mandateIn = (more = {}) => {
      // A field beside a signature is not signed, so anyone can make any number of copies that differ.
      const [signed] = evidence.mandates;
      const mandates = [{ ...signed, signatures: [{ ...signed.signatures[0], ...more }] }];
      return establish({ ...evidence, mandates }, [principal.did], now).mandate;
    };
    const first = mandateIn();

    for (let copy = 0; copy < 256; copy++) mandateIn({ copy });

    expect(mandateIn()).not.toBe(first);
  });
});

describe('a delegation', () => {
  test('is presented by the last agent, under the principal of the root', async () => {
    const grandchild = await delegate({ name: 'buyer/helper/scout', agent: auditor.did }, {}, helper);
    const mandates = [await issue(), await delegate(), grandchild];

    expect((await reportOn({ mandates, signer: auditor })).agent).toMatchObject({
      did: auditor.did,
      name: 'buyer/helper/scout',
      principal: principal.did,
      scopes: mandates.map(({ subject }) => subject.scope),
    });
  });

  test.each([
    ['buyer/helper', {}, stranger],
    ['buyer/helper', { log: 'f'.repeat(64) }, agent],
    ['other/helper', {}, agent],
    ['buyers', {}, agent],
    ['buyer//helper', {}, agent],
    ['buyer/helper/scout', {}, agent],
  ])("is one step below its parent, in its log and by its parent's agent (%s, %#)", async (name, fields, signer) => {
    const mandates = [await issue(), await delegate({ name, ...fields }, {}, signer)];

    expect(await outcomeOf({ mandates })).toBe(`The chain of delegation is broken at "${name}".`);
  });

  test('cannot stand without its root', async () =>
    expect(await outcomeOf({ mandates: [await issue({ name: 'buyer/helper' })] })).toBe(
      'The chain of delegation is broken at "buyer/helper".',
    ));
});
