import { describe, expect, test } from 'vitest';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { signStatement } from '../../../src/core/keys/statement.js';
import { mandateOf } from '../../../src/core/standing/chain.js';
import { newLease, renew, submitLease } from '../../../src/core/standing/lease.js';
import { castVote, newVote, submitVote } from '../../../src/core/standing/votes.js';
import { replacementIn } from '../../../src/services/issuing/issue.js';
import { statusOf } from '../../../src/services/status/status.js';
import { bank, payouts } from '../../support/bank.js';
import { scratchHome } from '../../support/home.js';

const [ann, ben, cy, stranger] = [signerFromSeed(), signerFromSeed(), signerFromSeed(), signerFromSeed()];
const guardians = { quorum: 2, members: [ann.did, ben.did, cy.did] };
const minute = 60_000;

async function setUp(more: object = {}, rule: object = {}) {
  const scratch = await scratchHome();
  scratch.clock.stop();
  await scratch.issue(payouts({ guardians, ...more }, {}, rule));
  const guard = await scratch.guard('payouts');
  const tool = bank();
  const both = async (motion: any) => {
    for (const guardian of [ann, ben]) await castVote(scratch.home, 'payouts', motion, guardian);
  };
  return { ...scratch, both, paid: tool.paid, pay: (amount = 1, to = 'alice') => tool.pay(guard, amount, to) };
}

test('a status speaks to the user, and not to the model', async () => {
  const { home, both } = await setUp();
  await both('freeze');
  expect((await statusOf(home, 'payouts')).reason).toBe('The mandate payouts is frozen until its guardians thaw it.');
});

describe('the heartbeat', () => {
  test('without a renewal the mandate stops by itself, and one guardian can start it again', async () => {
    const { home, pay, paid, clock } = await setUp({ heartbeat: '5m' });
    clock.advance(5 * minute - 1);
    expect(await pay()).toBe('allowed');
    clock.advance(1);
    expect([await pay(), (await statusOf(home, 'payouts')).state]).toEqual(['suspended', 'suspended']);
    await renew(home, 'payouts', cy);
    expect([await pay(), paid.length]).toEqual(['allowed', 2]);
  });

  test('no other key renews, and no lease that is old, long, early, cut or for another issue', async () => {
    const { home, pay, clock, issue } = await setUp({ heartbeat: '5m' });
    const earlierIssue = await mandateOf(home, 'payouts');
    const mandate = await issue(payouts({ guardians, heartbeat: '5m', constitution: 'again' }));
    const { lease } = await renew(home, 'payouts', ann);
    await expect(submitLease(home, 'payouts', lease)).rejects.toThrow('replay');
    clock.advance(6 * minute);
    const fresh = newLease(mandate, clock.now());
    for (const statement of [
      lease,
      { ...lease, expires: fresh.expires, subject: fresh.subject },
      await signStatement(fresh, await home.keys.signer('agent.payouts')),
      await signStatement(fresh, stranger),
      await signStatement(newLease({ ...mandate, heartbeat: 6 * minute }, clock.now()), ann),
      await signStatement(newLease(mandate, clock.now() + 60 * minute), ann),
      await signStatement(newLease(earlierIssue, clock.now()), ann),
      await signStatement({ ...fresh, subject: {} }, ann),
      { type: 'lease' },
      null,
    ]) {
      await expect(submitLease(home, 'payouts', statement)).rejects.toMatchObject({ code: 'invalid_statement' });
    }
    expect(await pay()).toBe('suspended');
    await submitLease(home, 'payouts', await signStatement(fresh, ann));
    expect(await pay()).toBe('allowed');
  });

  test('turning the clock back neither revives a lease nor makes one last', async () => {
    const { pay, clock } = await setUp({ heartbeat: '5m' });
    clock.advance(-60 * minute);
    expect(await pay()).toBe('suspended');
    clock.advance(66 * minute);
    await pay();
    clock.advance(-2 * minute);
    expect(await pay()).toBe('suspended');
  });
});

describe('votes', () => {
  test('one guardian voting twice is no quorum; two of three freeze, and two thaw', async () => {
    const { home, pay, both, receipts } = await setUp({ heartbeat: '5m' });
    for (const action of ['freeze', 'freeze'] as const)
      expect(await castVote(home, 'payouts', action, ann)).toMatchObject({ met: false, voters: [ann.did] });
    await castVote(home, 'payouts', 'revoke', ben);
    await expect(castVote(home, 'payouts', 'freeze', stranger)).rejects.toThrow('Only a guardian');
    expect(await pay()).toBe('allowed');
    await castVote(home, 'payouts', 'freeze', cy);
    await expect(renew(home, 'payouts', ann)).rejects.toMatchObject({ code: 'frozen' });
    expect(await pay()).toBe('frozen');
    await both('unfreeze');
    expect(await pay()).toBe('allowed');
    const changes = (await receipts('payouts')).filter(({ body }) => /freeze/.test(body.kind));
    expect(changes.map(({ body }) => [body.kind, body.by])).toEqual([
      ['freeze', [ann.did, cy.did]],
      ['unfreeze', [ann.did, ben.did]],
    ]);
  });

  test('a vote is good for one action on one state, for a day', async () => {
    const { home, pay, both, clock } = await setUp();
    await both('freeze');
    const ballot = async () => newVote(await statusOf(home, 'payouts'), { action: 'unfreeze' }, clock.now());
    const thaw = await signStatement(await signStatement(await ballot(), ann), ben);
    await expect(
      submitVote(home, 'payouts', { ...thaw, subject: { ...thaw.subject, action: 'revoke' } }),
    ).rejects.toThrow('no valid signature');
    await submitVote(home, 'payouts', thaw);
    expect(await pay()).toBe('allowed');
    await both('freeze');
    await expect(submitVote(home, 'payouts', thaw)).rejects.toThrow('earlier state');
    await castVote(home, 'payouts', 'unfreeze', ann);
    clock.advance(24 * 60 * minute);
    expect(await castVote(home, 'payouts', 'unfreeze', ben)).toMatchObject({ met: false });
    expect(await pay()).toBe('frozen');
  });

  test('a reissue keeps a freeze, and cannot change the guardians or the agent without their quorum', async () => {
    const { home, pay, both, issue } = await setUp();
    await both('freeze');
    await issue(payouts({ guardians: { ...guardians, members: guardians.members.toReversed() }, constitution: 'new' }));
    for (const change of [{}, { guardians: { ...guardians, quorum: 1 } }, { guardians, agent: stranger.did }]) {
      await expect(issue(payouts(change))).rejects.toThrow('outgoing quorum');
    }
    await both((await replacementIn(home, { text: JSON.stringify(payouts()) })).motion);
    await expect(issue(payouts({ agent: stranger.did }))).rejects.toThrow('outgoing quorum');
    await issue(payouts());
    expect(await pay()).toBe('frozen');
    await castVote(home, 'payouts', 'unfreeze', await home.keys.signer('principal'));
    expect(await pay()).toBe('allowed');
  });

  test("revocation is final for the agent's key, under any name", async () => {
    const { home, pay, both, issue } = await setUp();
    const { agent } = await mandateOf(home, 'payouts');
    await both('revoke');
    await expect(both('unfreeze')).rejects.toMatchObject({ code: 'revoked' });
    await issue(payouts({ guardians }));
    expect(await pay()).toBe('revoked');
    await expect(issue(payouts({ name: 'other', agent }))).rejects.toThrow('was revoked');

    const successor = payouts({ guardians, agent: stranger.did });
    await both((await replacementIn(home, { text: JSON.stringify(successor) })).motion);
    await issue(successor);
    expect(await pay()).toBe('allowed');
    await expect(issue(payouts({ guardians, agent }))).rejects.toThrow('was revoked');
  });
});

describe('issuing', () => {
  test('a reissue keeps the agent and the log, names its predecessor, and reaches an open guard', async () => {
    const { home, pay, issue } = await setUp();
    const first = await mandateOf(home, 'payouts');
    expect(await pay(1, 'bob')).toBe('allowed');
    const second = await issue(payouts({}, {}, { args: { to: { equals: 'cy' } } }));
    expect(second).toMatchObject({ agent: first.agent, log: first.log, predecessor: first.id });
    expect([await pay(1, 'bob'), await pay(1, 'cy')]).toEqual(['argument_refused', 'allowed']);
  });

  test('a mandate that is refused leaves the active one alone', async () => {
    const { home, issue } = await setUp();
    const { id, agent } = await mandateOf(home, 'payouts');
    const other = await home.keys.create('other');
    for (const [mandate, cause] of [
      [payouts({ principal: other.did }), 'only that key can issue'],
      [payouts({ principal: stranger.did }), 'does not hold that key'],
      [payouts({ approvers: [agent] }), 'named under approvers'],
      [payouts({ guardians: { quorum: 1, members: [agent] } }), 'named under guardians'],
      [payouts({}, {}, { approval: { approvers: 2 } }), 'needs 2 approvers'],
      [payouts({ policy_hash: 'ab' }), 'SHA-256 of the constitution'],
      [payouts({ constitution: 'x'.repeat(1 << 20) }), 'larger than'],
    ] as const) {
      await expect(issue(mandate)).rejects.toThrow(cause);
    }
    expect((await mandateOf(home, 'payouts')).id).toBe(id);
  });
});

describe('the breaker', () => {
  const breaker = { denials: 3, within: '1m' };

  test('freezes on the third attempt within its window, and cites all three', async () => {
    const { pay, paid, clock, receipts, both } = await setUp({ breaker });
    await pay(1, 'eve');
    clock.advance(minute);
    expect([await pay(1, 'eve'), await pay(99), await pay(), await pay(1, 'eve'), await pay()]).toEqual([
      'argument_refused',
      'over_cap',
      'allowed',
      'argument_refused',
      'frozen',
    ]);
    expect(paid).toHaveLength(1);
    const log = await receipts('payouts');
    const cited = log.find(({ body }) => body.kind === 'freeze')?.body.cites as number[];
    expect(cited.map((index) => log[index]?.body.code)).toEqual(['argument_refused', 'over_cap', 'argument_refused']);
    await both('unfreeze');
    expect([await pay(1, 'eve'), await pay()]).toEqual(['argument_refused', 'allowed']);
  });

  test('asks and a lapsed lease never count', async () => {
    const { home, pay, clock } = await setUp({ breaker, heartbeat: '5m' }, { approval: { above: 10 } });
    for (let amount = 11; amount < 16; amount += 1) expect(await pay(amount)).toBe('approval_required');
    clock.advance(10 * minute);
    for (let call = 0; call < 5; call += 1) expect(await pay(1, 'eve')).toBe('suspended');
    await renew(home, 'payouts', ann);
    expect(await pay()).toBe('allowed');
  });

  test('trips on a burst of spending, which a thaw forgives', async () => {
    const { pay, both, clock } = await setUp({ breaker: { within: '1m', spend: { asset: 'USD', amount: 100 } } });
    expect([await pay(50), await pay(50), await pay(1), await pay(1)]).toEqual([
      'allowed',
      'allowed',
      'allowed',
      'frozen',
    ]);
    await both('unfreeze');
    clock.advance(1);
    expect([await pay(50), await pay(1)]).toEqual(['allowed', 'allowed']);
  });
});
