import fc from 'fast-check';
import { expect, test } from 'vitest';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { renew } from '../../../src/core/standing/lease.js';
import { castVote } from '../../../src/core/standing/votes.js';
import { activate } from '../../../src/services/issuing/activate.js';
import { delegate } from '../../../src/services/issuing/delegate.js';
import { readMandate } from '../../../src/services/issuing/source.js';
import { statusOf } from '../../../src/services/status/status.js';
import { bank, payouts } from '../../support/bank.js';
import { scratchHome } from '../../support/home.js';
import { model, operations, priced, scopes } from '../policy/model.js';

const small = { spend: [{ asset: 'USD', cap: 20, rate_limit: { amount: 40, per: '24h' } }] };

async function setUp(root: object = {}, rootScope: object = {}) {
  const scratch = await scratchHome();
  await scratch.issue(payouts(root, rootScope));
  const give = (scope: object = small, more: object = {}, rule: object = {}) =>
    delegate(scratch.home, 'payouts', { text: JSON.stringify(payouts({ name: 'helper', ...more }, scope, rule)) });
  await give();
  const principal = await scratch.home.keys.signer('principal');
  return {
    ...scratch,
    ...bank(),
    give,
    principal,
    parent: await scratch.guard('payouts'),
    child: await scratch.guard('payouts/helper'),
  };
}

test("a child keeps to its own limits, spends its parent's budget and writes to its log", async () => {
  const { pay, parent, child, total, verify, home } = await setUp(
    {},
    { spend: [{ asset: 'USD', cap: 50, rate_limit: { amount: 70, per: '24h' } }] },
  );
  expect([
    await pay(child, 21),
    await pay(child, 20),
    await pay(parent, 40),
    await pay(child, 20),
    await pay(child, 10),
  ]).toEqual(['over_cap', 'allowed', 'allowed', 'over_rate_limit', 'allowed']);
  expect([await pay(parent, 1), total()]).toEqual(['over_rate_limit', 70]);
  expect((await verify('payouts')).ok).toBe(true);
  expect(await statusOf(home, 'payouts')).toMatchObject({ delegations: ['payouts/helper'] });
});

test('a child stops when its parent is suspended, frozen, narrowed or replaced', async () => {
  const { pay, child, home, clock, principal, issue } = await setUp({ heartbeat: '5m' });
  clock.advance(300_000);
  expect(await pay(child, 1)).toBe('suspended');
  await renew(home, 'payouts', principal);
  await castVote(home, 'payouts', 'freeze', principal);
  expect(await pay(child, 1)).toBe('frozen');
  await castVote(home, 'payouts', 'unfreeze', principal);
  await issue(payouts({}, {}, { args: { to: { equals: 'bob' } } }));
  expect([await pay(child, 1), await pay(child, 1, 'bob')]).toEqual(['argument_refused', 'allowed']);
  await issue(payouts({ agent: signerFromSeed().did }));
  expect(await pay(child, 1)).toBe('revoked');
});

test('guardians can freeze a child alone, and its delegator cannot undo that', async () => {
  const { pay, parent, child, home, principal, give } = await setUp();
  await castVote(home, 'payouts/helper', 'freeze', principal);
  await expect(give()).rejects.toMatchObject({ code: 'frozen' });
  expect([await pay(child, 1), await pay(parent, 1)]).toEqual(['frozen', 'allowed']);
});

test("a child's attempts count against its parent's breaker", async () => {
  const { pay, parent, child } = await setUp({ breaker: { denials: 2, within: '1h' } });
  for (let attempt = 0; attempt < 2; attempt += 1) await pay(child, 1, 'eve');
  expect(await pay(parent, 1)).toBe('frozen');
});

test('a wider delegation is refused with its place', async () => {
  const { give } = await setUp();
  await expect(give({ spend: [{ asset: 'USD', cap: 51 }] })).rejects.toThrow(/scope\.spend\[0\]\.cap.*narrower/);
  await expect(give({ valid_until: '31d' })).rejects.toThrow('outlasts');
  await expect(give(small, {}, { args: { to: { equals: 'eve' } } })).rejects.toThrow('allow_calls[0]');
  await expect(give(small, { approvers: [signerFromSeed().did] })).rejects.toThrow('comes from the root');
});

test('no chain of delegations allows what its root refuses, even when nothing checked that they narrow', async () => {
  const { home, issue, guard } = await scratchHome();
  const seen = { reached: 0, stoppedByRoot: 0 };
  let runs = 0;
  await fc.assert(
    fc.asyncProperty(
      scopes,
      fc.array(scopes, { minLength: 1, maxLength: 3 }),
      fc.array(operations, { minLength: 30, maxLength: 30 }),
      async (rootScope, others, calls) => {
        const file = (name: string, scope: object) => ({ name, scope: { valid_until: '1d', ...priced(scope) } });
        runs += 1;
        const root = await issue(file(`root${runs}`, rootScope));
        let [name, issuer] = [root.name, await home.keys.signer(`agent.${root.name}`)];
        for (const scope of others) {
          const agent = signerFromSeed();
          name += '/sub';
          const parsed = await readMandate(
            { text: JSON.stringify(file('sub', { ...scope, allow_calls: [...scope.allow_calls, { tool: '*' }] })) },
            home.clock(),
          );
          const parties = {
            name,
            agent: agent.did,
            principal: issuer.did,
            notary: root.notary,
            guardians: root.guardians,
            approvers: root.approvers,
          };
          await home.journal(name).write((draft) => activate(draft, parsed, parties, issuer));
          issuer = agent;
        }
        const session = (await guard(name)).session();
        for (const call of calls) {
          const byRoot = model(priced(rootScope), call, { state: 'live', spent: 0, calls: 0 });
          const ran = await session.call(call, () => true).catch(() => false);
          if (ran) expect(byRoot).toBe('allowed');
          if (ran) seen.reached += 1;
          else if (byRoot !== 'allowed') seen.stoppedByRoot += 1;
        }
      },
    ),
    { numRuns: 40, endOnFailure: true },
  );
  expect(Math.min(seen.reached, seen.stoppedByRoot)).toBeGreaterThan(10);
});
