import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { explain } from '../../../src/analysis/drafting/explain.js';
import { signStatement } from '../../../src/core/pure.js';
import { writeReport } from '../../../src/services/audit/report.js';
import { act, draft } from '../../../src/services/guardians/act.js';
import { localDesk } from '../../../src/services/guardians/desk.js';
import { delegate } from '../../../src/services/issuing/delegate.js';
import { statusOf } from '../../../src/services/status/status.js';
import { scratchHome } from '../../support/home.js';

async function shop(breaker: object, more: (home) => Promise<object> = async () => ({})) {
  const scratch = await scratchHome();
  const terms = {
    name: 'shop',
    breaker: { denials: 3, within: '10m', ...breaker },
    scope: {
      valid_until: '30d',
      spend: [{ asset: 'USD', rate_limit: { amount: 10, per: '1d', by: 'user' } }],
      allow_calls: [{ tool: 'refund', spend: { asset: 'USD', arg: 'amount' } }, { tool: 'look' }],
    },
    ...(await more(scratch.home)),
  };
  await scratch.issue(terms);
  const guard = await scratch.guard('shop');
  const call = (user: string | undefined, tool: string, amount?: number) =>
    guard
      .session()
      .call({ tool, args: amount ? { amount } : {}, facts: user ? { user } : undefined }, () => 'ran')
      .catch(({ verdict }) => verdict.code);
  return { ...scratch, call, terms };
}

test('a user who keeps passing their budget is frozen alone, in every spelling and through a reissue', async () => {
  const { call, cli, issue, terms, verify, receipts } = await shop({});
  expect(await call('ann@shop.test', 'refund', 4)).toBe('ran');
  for (let tries = 0; tries < 3; tries++) expect(await call('ann@shop.test', 'refund', 7)).toBe('over_rate_limit');
  await issue(terms);
  expect([await call('Ann@Shop.test', 'refund', 1), await call('ann@shop.test', 'look')]).toEqual(['frozen', 'frozen']);
  expect(await call('bo@shop.test', 'refund', 10)).toBe('ran');
  const { stdout } = await cli(['status', 'shop', '--user', 'ann@shop.test']);
  expect(stdout).toMatch(/live[\s\S]*ann@shop.test, frozen[\s\S]*6 left of 10 USD/);
  expect(JSON.stringify((await receipts('shop')).map(({ body }) => body))).not.toContain('ann@');
  expect((await cli(['unfreeze', 'shop', '--user', 'ANN@shop.test'])).stdout).toContain('thawed for that user');
  expect(await call('ann@shop.test', 'refund', 1)).toBe('ran');
  expect((await verify('shop')).ok).toBe(true);
});

test('with `by`, other attempts count against their user too, and those for nobody against the mandate', async () => {
  const { call } = await shop({ by: 'user' });
  for (const user of ['ann', 'bo', 'ann', 'bo', 'ann']) await call(user, 'drop');
  expect([await call('ann', 'look'), await call('bo', 'look')]).toEqual(['frozen', 'ran']);
  for (let tries = 0; tries < 3; tries++) await call(undefined, 'drop');
  expect(await call('bo', 'look')).toBe('frozen');
});

test("explain and the auditor's report both tell of one user's freeze", async () => {
  const { call, home, folder, clock } = await shop({ by: 'user' });
  for (let tries = 0; tries < 4; tries++) await call('ann', 'drop');
  expect((await explain(home, 'shop')).advice.join(' ')).toContain('mandate unfreeze shop --user');
  clock.advance(1000);
  await writeReport(home, { since: clock.now() - 3_600_000, until: clock.now(), folder: `${folder}/report` } as any);
  expect(readFileSync(`${folder}/report/report.html`, 'utf8')).toContain('Frozen for one user');
});

test('freezing a user takes the quorum, and an old vote thaws nothing', async () => {
  const members: any[] = [];
  const { call, home, clock } = await shop({}, async ({ keys }) => {
    members.push(await keys.create('first'), await keys.create('second'));
    return { guardians: { quorum: 2, members: members.map(({ did }) => did) } };
  });
  const desk = localDesk(home, 'shop');
  const vote = (action, signer) => act({ home }, desk, { action, user: 'ann' }, signer);
  await vote('freeze_user', members[0]);
  await vote('freeze_user', members[0]);
  await expect(vote('freeze_user', await home.keys.create('stranger'))).rejects.toThrow('Only a guardian');
  expect(await call('ann', 'look')).toBe('ran');
  await vote('freeze_user', members[1]);
  expect(await call('ann', 'look')).toBe('frozen');
  const unsigned = await draft(desk, { action: 'unfreeze_user', user: 'ann' });
  const thaw = await signStatement(await signStatement(unsigned, members[0]), members[1]);
  await desk.handIn(thaw);
  expect(await call('ann', 'look')).toBe('ran');
  clock.advance(1000);
  for (const member of members) await vote('freeze_user', member);
  await expect(desk.handIn(thaw)).rejects.toThrow('cast before');
  expect([await call('ann', 'look'), (await statusOf(home, 'shop')).state]).toEqual(['frozen', 'live']);
});

test('the list of mandates has the delegations', async () => {
  const { home, cli } = await shop({});
  await delegate(home, 'shop', { text: 'name: brief\nscope: { valid_until: 1h, allow_calls: [{ tool: look }] }' });
  expect((await cli(['status'])).stdout).toMatch(/ shop\n.* shop\/brief\n$/);
});
