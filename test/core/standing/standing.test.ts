import { describe, expect, test } from 'vitest';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { newStatement, signStatement, timestamp } from '../../../src/core/keys/statement.js';
import { chainOf, mandateById, mandateOf, signedMandates, standingOf } from '../../../src/core/standing/chain.js';
import { leaseTable, renew, submitLease } from '../../../src/core/standing/lease.js';
import { castVote, submitVote, tally } from '../../../src/core/standing/votes.js';
import { payouts } from '../../support/bank.js';
import { core, minute, pay } from '../call/support.js';
import { failureOf } from '../journal/support.js';

const name = 'payouts';

test('a mandate is read only under its own name and its own id', async () => {
  const { home, journal, issued } = await core();
  expect((await mandateOf(home, name)).id).toBe(issued.id);
  expect(await failureOf(journal.read((view) => standingOf(view, 'constructor')))).toMatch('no_mandate');
  await journal.write((draft) => draft.put(signedMandates, 'other', issued.signed));
  for (const id of ['other', 'missing'])
    expect(await failureOf(journal.read((view) => mandateById(view, id)))).toMatch('is not as it was signed');
});

test('a clock that is over a minute behind the log ends the lease, and the refusal says so', async () => {
  const { attempt, clock, home, principal } = await core(payouts({ heartbeat: '5m' }));
  const moved = async (step: number) => {
    clock.advance(step);
    const { code, reason, cites } = await attempt(pay());
    return [code, reason.includes('clock is behind'), cites];
  };
  expect([await moved(-minute), await moved(-1)]).toEqual([
    ['allowed', false, undefined],
    ['suspended', true, undefined],
  ]);
  expect([await moved(40 * 24 * 60 * minute), await moved(-minute), await moved(-1)]).toEqual(
    [false, false, true].map((isBehind) => ['expired', isBehind, undefined]),
  );
  await castVote(home, name, 'revoke', principal);
  expect(await moved(0)).toEqual(['revoked', false, [8]]);
});

describe('a lease', () => {
  async function leasing() {
    const scene = await core(payouts({ heartbeat: '5m' }));
    const now = scene.clock.now();
    const lease = (from: number, lasts = 5 * minute, by = scene.principal) =>
      signStatement(newStatement('lease', scene.issued.id, { issued: timestamp(now + from) }, now + from + lasts), by);
    return { ...scene, now, lease, submit: async (statement) => submitLease(scene.home, name, await statement) };
  }

  test('from a clock that runs ahead gives one heartbeat from now, and names only guardians', async () => {
    const { lease, submit, now, journal, last, principal } = await leasing();
    const signed = await lease(minute);
    expect(await submit(signStatement(signed, signerFromSeed()))).toMatchObject({ lease: signed });
    expect(
      await journal.read(async (view) => [standingOf(view, name).lease, await view.get(leaseTable, name)]),
    ).toEqual([{ issued: now + minute, expires: now + 5 * minute }, signed]);
    expect(await last()).toMatchObject({ kind: 'lease', by: [principal.did], values: { lease: signed } });
  });

  test('is refused with its cause', async () => {
    const { lease, submit, home, principal } = await leasing();
    for (const [statement, cause] of [
      [lease(1, minute, signerFromSeed()), 'Only a guardian can renew.'],
      [lease(minute + 1), 'dated in the future'],
      [lease(1, 5 * minute + 1), 'longer than the heartbeat'],
      [lease(0), 'it is a replay'],
    ])
      expect(await failureOf(submit(statement))).toMatch(new RegExp(`^invalid_statement: .*${cause}`));
    await renew(home, name, principal);
    await castVote(home, name, 'freeze', principal);
    expect(await failureOf(renew(home, name, principal))).toMatch('frozen: The mandate payouts is frozen');
  });
});

describe('a vote', () => {
  test('is refused with its cause', async () => {
    const { home, principal, issued, clock } = await core();
    const vote = async (action: string, epoch: number, by = principal) => {
      const statement = newStatement('vote', issued.id, { action, epoch }, clock.now() + 1);
      return failureOf(submitVote(home, name, await signStatement(statement, by)));
    };
    for (const [action, epoch, answer] of [
      ['constructor', 0, 'invalid_statement: The vote is for an unknown action.'],
      ['freeze', 1, 'invalid_statement: The vote was cast on an earlier state'],
      ['replace', 0, 'invalid_statement: The mandate payouts is not frozen, so there is nothing to replace.'],
      ['freeze', 0, 'no failure'],
      ['freeze', 1, 'frozen: The mandate payouts is frozen, so there is nothing to freeze.'],
      ['replace', 1, 'no failure'],
      ['revoke', 1, 'no failure'],
      ['unfreeze', 2, 'revoked: '],
      ['replace', 2, 'no failure'],
    ] as const)
      expect(await vote(action, epoch)).toMatch(answer);
    expect(await vote('replace', 2, signerFromSeed())).toMatch(/^invalid_statement: .*Only a guardian can vote/);
  });

  test('is recorded once, counts for its own motion, and the last one names all who voted', async () => {
    const [a, b] = [signerFromSeed(), signerFromSeed()];
    const { home, journal, last, issued } = await core(payouts({ guardians: { quorum: 2, members: [a.did, b.did] } }));
    const revoked = () => journal.read(({ state }) => state.revokedAgents);
    for (const _ of [1, 2]) await castVote(home, name, 'freeze', a);
    expect(await last()).toMatchObject({ index: 1, kind: 'vote', action: 'freeze', by: [a.did] });
    expect(await castVote(home, name, 'revoke', b)).toEqual({
      action: 'revoke',
      quorum: 2,
      voters: [b.did],
      met: false,
    });
    const withB = journal.read(async (view) => tally(view, await chainOf(view, name), { action: 'freeze' }, [b.did]));
    expect((await withB).met).toBe(true);
    await castVote(home, name, 'freeze', b);
    expect([await last(), await revoked()]).toMatchObject([{ kind: 'freeze', by: [a.did, b.did] }, undefined]);
    for (const guardian of [a, b]) await castVote(home, name, 'revoke', guardian);
    expect(await revoked()).toEqual([issued.agent]);
  });
});

describe('the breaker', () => {
  test('tells why it froze, and counts nothing while the mandate is stopped', async () => {
    const { attempt, notices, last } = await core(payouts({ breaker: { denials: 2, within: '1h' } }));
    for (const _ of [1, 2]) await attempt(pay(51));
    expect(await last()).toMatchObject({ kind: 'freeze', by: ['breaker'], cause: 'denials', cites: [1, 2] });
    const reason = '2 attempts outside the mandate within 1h.';
    expect(notices).toEqual([{ event: 'frozen', mandate: name, reason, receipt: 3 }]);
  });

  test('trips once on more than its amount, and only for an asset that was just paid', async () => {
    const spend = [10, 11].map((amount) => ({ asset: 'usd', amount }));
    const { attempt, notices, last, clock } = await core(payouts({ breaker: { within: '1h', spend } }));
    await attempt(pay(51));
    await attempt(pay());
    clock.advance(60 * minute);
    await attempt(pay());
    expect(notices).toEqual([]);
    await attempt(pay(2));
    expect(await last()).toMatchObject({ kind: 'freeze', cause: 'spending', cites: [4] });
    expect(notices).toMatchObject([{ reason: '12 usd was spent within 1h, which is more than 10.' }]);
  });
});
