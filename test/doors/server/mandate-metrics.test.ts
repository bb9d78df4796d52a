import { expect, onTestFinished, test } from 'vitest';
import { startServer } from '../../../src/doors/server/start.js';
import { approve } from '../../../src/services/approvals/sign.js';
import { bank, payouts } from '../../support/bank.js';
import { scratchHome } from '../../support/home.js';

test('metrics give the budgets and pending approvals of as many mandates as were asked for, and count the rest', async () => {
  const { home, issue, guard, receipts } = await scratchHome();
  for (const name of ['a', 'b', 'c']) await issue(payouts({ name }, {}, { approval: { above: 30 } }));
  for (const amount of [12.5, 40, 41, 42]) await bank().pay(await guard('a'), amount);
  const { approval } = (await receipts('a')).at(-1)!.body;
  await approve(home, approval as string, await home.keys.signer('principal'));
  const server = await startServer({ home, metricsPort: 0, metricsMandates: 2 });
  onTestFinished(() => server.close());

  const lines = (await (await fetch(server.metricsUrl!)).text())
    .split('\n')
    .filter((line) => line.startsWith('mandate_'));
  expect(lines).toEqual(
    expect.arrayContaining([
      'mandate_budget_limit{mandate="a",budget="spend[0]",unit="USD",per="24h"} 500',
      'mandate_budget_used{mandate="a",budget="spend[0]",unit="USD",per="24h"} 12.5',
      'mandate_approvals_pending{mandate="a"} 2',
      'mandate_approvals_pending{mandate="b"} 0',
      'mandate_mandates_omitted{cause="bound"} 1',
    ]),
  );
  expect(lines.join()).not.toContain('mandate="c"');
});
