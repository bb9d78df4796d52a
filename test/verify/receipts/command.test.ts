import { expect, test } from 'vitest';
import { bank, payouts } from '../../support/bank.js';
import { scratchHome } from '../../support/home.js';

test('`verify` fails an export with anything missing or repeated, unless it is told to check a part', async () => {
  const { issue, guard, cli, home } = await scratchHome();
  await issue(payouts());
  const agent = await guard('payouts');
  for (const amount of [1, 2]) await bank().pay(agent, amount);
  const lines = (await cli(['export', 'payouts'])).stdout.trim().split('\n');
  const { did } = await home.keys.signer('notary');
  const verify = (given, ...flags) => cli(['verify', '-', '--key', did, ...flags], { input: given.join('\n') });

  expect((await verify(lines)).code).toBe(0);
  for (const damaged of [lines.toSpliced(1, 2), lines.slice(0, -2), [...lines, ...lines]])
    expect(await verify(damaged)).toMatchObject({ code: 1, stdout: expect.stringContaining('FAILED whole') });
  expect(await verify(lines.slice(1), '--partial')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('not checked'),
  });
  expect((await verify([lines[1]], '--partial', '--whole')).code).toBe(2);
});
