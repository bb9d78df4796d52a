import { expect, test } from 'vitest';
import { approve } from '../../src/services/approvals/sign.js';
import { delegate } from '../../src/services/issuing/delegate.js';
import { invite } from '../../src/services/sign-in/invite.js';
import { bank, payouts } from '../support/bank.js';
import { scratchHome } from '../support/home.js';

const asks = { approval: 'required' };

async function organisation() {
  const scratch = await scratchHome();
  const { home, issue } = scratch;
  const key = (name: string) => home.keys.ensure(name);
  const baseline = (scope = {}, rule = {}, more = {}) =>
    issue(payouts({ name: 'acme', baseline: true, ...more }, scope, rule));
  const team = async (name: string, rule = {}, scope = {}, more = {}) =>
    issue(payouts({ name, extends: 'acme', approvers: [(await key(`${name}-lead`)).did], ...more }, scope, rule));
  await baseline();
  const tool = bank();
  const pay = async (name: string, amount: number) => tool.pay(await scratch.guard(`acme/${name}`), amount);
  const answer = async (name: string, amount: number, who: string) => {
    const session = (await scratch.guard(`acme/${name}`)).session();
    const { approval } = await session.check({ tool: 'pay', args: { to: 'alice', amount } }, { ask: true });
    return approve(home, approval!, await key(who)).then(
      ({ status }) => status,
      ({ code }) => code,
    );
  };
  return { ...scratch, key, baseline, team, tool, pay, answer };
}

test('tightening the baseline reaches every team by its next call', async () => {
  const { baseline, team, tool, guard, verify } = await organisation();
  const guards = [await guard((await team('sales')).name), await guard((await team('support')).name)];
  for (const one of guards) await tool.pay(one, 40);
  await baseline({ spend: [{ asset: 'USD', cap: 10 }] });
  for (const one of guards) for (const amount of [40, 10]) await tool.pay(one, amount);
  expect(tool.paid.map(({ amount }) => amount)).toEqual([40, 40, 10, 10]);
  expect((await verify('acme')).ok).toBe(true);
});

test("a team's approvers answer its own questions, and no other team's", async () => {
  const { home, key, team, answer, pay, tool, receipts } = await organisation();
  await Promise.all([team('sales', asks), team('support', asks)]);
  expect(await answer('support', 1, 'sales-lead')).toBe('approval_invalid');
  expect([await answer('sales', 2, 'sales-lead'), await answer('sales', 4, 'principal')]).toEqual([
    'approved',
    'approved',
  ]);
  for (const [name, amount] of [
    ['support', 1],
    ['sales', 2],
    ['sales', 4],
  ] as const)
    await pay(name, amount);
  expect(tool.total()).toBe(6);
  expect((await receipts('acme')).find(({ body }) => body.kind === 'approval')!.body.names).toEqual(['sales-lead']);
  const invited = await invite(home, { member: (await key('sales-lead')).did, url: 'http://localhost:7420' });
  expect(invited.mandates.map(({ name }) => name)).toEqual(['acme']);
});

test("what the baseline's rules ask needs the baseline's approvers, even if a team had approved it", async () => {
  const { baseline, team, answer, pay, tool } = await organisation();
  await team('sales', asks);
  expect(await answer('sales', 30, 'sales-lead')).toBe('approved');
  await baseline({}, { approval: { above: 20 } });
  expect(await pay('sales', 30)).toBe('approval_required');
  expect(await answer('sales', 30, 'sales-lead')).toBe('approval_invalid');
  expect([await answer('sales', 30, 'principal'), await answer('sales', 5, 'sales-lead')]).toEqual([
    'approved',
    'approved',
  ]);
  for (const amount of [30, 5]) await pay('sales', amount);
  expect(tool.total()).toBe(35);
});

test('a yes at the keyboard does not stand for a team that has approvers of its own', async () => {
  const { issue, team, guard } = await organisation();
  const open = { spend: [], allow_calls: [{ tool: 'read' }], otherwise: 'ask' };
  await issue(
    payouts({ name: 'acme', baseline: true }, { ...open, allow_calls: [{ tool: 'read' }, { tool: 'post' }] }),
  );
  const ran: string[] = [];
  for (const [name, more] of [
    ['sales', {}],
    ['solo', { approvers: undefined }],
  ] as const) {
    const session = (await guard((await team(name, {}, open, more)).name)).session();
    await session.call({ tool: 'post', args: {} }, () => ran.push(name), { hostPrompts: true }).catch(() => {});
  }
  expect(ran).toEqual(['solo']);
});

test('no agent can choose its approvers: only a mandate that extends a baseline has its own', async () => {
  const { home, key, baseline, team, answer, issue } = await organisation();
  await team('sales', asks);
  const approvers = [(await key('friend')).did];
  const below = (more: object) =>
    delegate(home, 'acme/sales', { text: JSON.stringify(payouts({ name: 'bot', ...more })) });
  await expect(below({ approvers })).rejects.toThrow('a delegation cannot set it');
  await expect(below({ baseline: true })).rejects.toThrow('a delegation cannot set it');
  await expect(issue(payouts({ name: 'bot', extends: 'acme/sales', approvers }))).rejects.toThrow('is not a baseline');
  await below({});
  expect(await answer('sales/bot', 1, 'sales-lead')).toBe('approved');
  await baseline({}, {}, { baseline: false });
  expect(await answer('sales', 1, 'sales-lead')).toBe('approval_invalid');
});

test('a team that claims more than its baseline is refused, with the cause', async () => {
  const { team, issue, cli, write } = await organisation();
  const wide = { spend: [{ asset: 'USD', cap: 51 }] };
  await expect(team('sales', {}, wide)).rejects.toThrow("above its parent's cap");
  for (const [more, cause] of [
    [{ sign_in: { viewers: 'all' } }, 'comes from the baseline'],
    [{ sign_in: { approvers: 'sales' } }, 'acme has no `sign_in`'],
    [{ baseline: true }, 'cannot be set'],
    [{ extends: 'acne' }, 'acne'],
  ] as const)
    await expect(team('sales', {}, {}, more)).rejects.toThrow(cause);
  await expect(issue(payouts({ sign_in: { viewers: 'all' } }))).rejects.toThrow('needs `issuer`');
  const tried = async (scope: object) => {
    const file = write('sales.json', JSON.stringify(payouts({ name: 'sales', extends: 'acme' }, scope)));
    return (await cli(['issue', file, '--dry-run'])).code;
  };
  expect([await tried(wide), await tried({})]).toEqual([2, 0]);
});
