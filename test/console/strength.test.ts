import { expect, test } from 'vitest';
import { passExit } from '../../src/services/fetch/exits.js';
import { judgeStrength, strengthOf } from '../../src/services/status/strength.js';
import { bank, payouts } from '../support/bank.js';
import { scratchHome } from '../support/home.js';

test("an account is unsignable only while the keys that control it are away from the agent's", () => {
  const facts = { onChain: true, confined: false };
  expect(judgeStrength({ ...facts, keysBesideAgent: [] }).level).toBe('unsignable');
  expect(judgeStrength({ ...facts, keysBesideAgent: ['principal'] })).toMatchObject({
    level: 'cooperative',
    next: expect.stringContaining('principal'),
  });
});

test('a mandate is unreachable while its agent runs in the sandbox, and not after it calls from outside', async () => {
  const { home, issue, guard } = await scratchHome();
  await issue(payouts());
  const level = async () => (await strengthOf(home, 'payouts')).level;
  const sandbox = (event) => passExit({ home, mandate: 'payouts' }, { layer: 'runtime', event }, {});
  const pay = async () => bank().pay(await guard('payouts'), 1);
  expect(await level()).toBe('cooperative');
  await sandbox('start');
  await pay();
  expect(await level()).toBe('unreachable');
  await sandbox('end');
  expect(await level()).toBe('unreachable');
  await pay();
  expect(await level()).toBe('cooperative');
});
