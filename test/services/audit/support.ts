import { castVote } from '../../../src/exports/index.js';
import { approve } from '../../../src/services/approvals/sign.js';
import { bank, payouts } from '../../support/bank.js';
import { scratchHome } from '../../support/home.js';

export const day = 86_400_000;
export const hostile = '<img src=x onerror=alert(1)>\u202e\u2028\u009b31m';

/** Two mandates that work from 30 January to 2 March 2020. `payouts` spends 140.5 in February. */
export async function threeMonths() {
  const scratch = await scratchHome({ keep: true });
  const { home, clock, issue } = scratch;
  const at = (time: string) => clock.advance(Date.parse(`2020-${time}Z`) - clock.now());
  const terms = (cap: number) =>
    payouts(
      {},
      { valid_until: '2021-01-01', spend: [{ asset: 'USD', cap, rate_limit: { amount: 500, per: '1d' } }] },
      { approval: { above: 30 } },
    );
  const pay = async (amount: number, to?: string) => {
    await bank().pay(await scratch.guard('payouts'), amount, to);
    await home.journal('payouts').caughtUp();
  };
  clock.stop();
  at('01-30T09:00');
  await issue(terms(40));
  at('01-30T10:00');
  await issue(terms(50));
  const principal = await home.keys.signer('principal');
  at('01-31T23:59:59.999');
  await pay(7);
  at('02-01T00:00');
  await pay(10);
  at('02-03T08:00');
  await issue({ name: 'notes', scope: { valid_until: '90d', allow_calls: [{ tool: 'read' }] } });
  at('02-03T09:00');
  for (const amount of [20, 25.5, 45]) await pay(amount);
  await approve(home, (await scratch.receipts('payouts')).at(-1)!.body.approval as string, principal);
  await pay(45);
  at('02-10T12:00');
  await issue(terms(60));
  for (const amount of [1, 2]) await pay(amount, 'mallory');
  await (await scratch.guard('payouts'))
    .session()
    .call({ tool: hostile }, () => {})
    .catch(() => {});
  at('02-12T12:00');
  await castVote(home, 'payouts', { action: 'freeze' }, principal);
  at('02-13T12:00');
  await castVote(home, 'payouts', { action: 'unfreeze' }, principal);
  await pay(15);
  at('02-29T23:59:59.999');
  await pay(25);
  at('03-01T00:00');
  await pay(9);
  at('03-02T00:00');
  return { ...scratch, at, pay, terms, key: (await home.keys.signer('notary')).did };
}
