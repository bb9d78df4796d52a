import { getAddress, keccak256 } from 'viem';
import { expect, test } from 'vitest';
import { accountCreation } from '../../../src/services/chain/account/address.js';
import { firstAccountCode } from '../../../src/services/chain/account/release-1.js';
import { mandateAccountCode, mandateModuleCode } from '../../../src/services/chain/compiled.js';
import { compileIssue } from '../../../src/services/chain/terms/compile.js';
import { unenforced } from '../../../src/services/chain/terms/unenforced.js';
import { scratchHome } from '../../support/home.js';

const address = (digit: string) => `0x${digit.repeat(40)}`;
const pay = '{ tool: pay, args: { to: { in: [alice] } }, spend: { asset: USD, arg: amount } }';

const file = ({ rule = pay, limits = '{ asset: USD, cap: 50 }', chain = '', alice = address('a') }) => `
name: payouts
scope: { valid_until: 30d, spend: [${limits}], allow_calls: [${rule}] }
chain:
  id: 1
  principal: ${address('1')}
  agent: ${address('2')}
  assets: { USD: { token: ${address('3')}, decimals: 6 } }
  payees: { alice: ${alice} }
  ${chain}`;

const issue = async (parts = {}) => (await scratchHome()).issue(file(parts));

test('the code of a release never changes, because every account’s address follows from it', () => {
  expect([firstAccountCode, mandateAccountCode, mandateModuleCode].map((code) => keccak256(code))).toEqual([
    '0xb9c30c563776ad6405e9a0c7406ea670c27ff47abcde7faa2e3cf96cd3e96627',
    '0x192550973b26e8bd7065241d5ebebcf833d5ca00b021b0e5e148bc86dbff3548',
    '0x0e9eb32734e64db841fefa25a015d28b8493b48e086a9a22441d0bca6439ac7d',
  ]);
});

test('an address reads the same in any letter case or quoting, and a typing error is caught', async () => {
  const checked = getAddress(address('a'));
  for (const alice of [checked, `"${checked}"`, address('A')]) {
    expect((await issue({ alice })).chain!.payees).toEqual({ alice: address('a') });
  }
  await expect(issue({ alice: checked.replace(/.$/, 'b') })).rejects.toThrow(/:9: chain.payees.alice: .* checksum/);
  await expect(issue({ alice: '0x1234' })).rejects.toThrow('40 hexadecimal digits');
});

test('a reissue keeps the account, and another guardian does not', async () => {
  const scratch = await scratchHome();
  const at = async (parts) => accountCreation(await scratch.issue(file(parts))).address;
  const first = await at({});
  expect(await at({ limits: '{ asset: USD, cap: 5 }' })).toBe(first);
  expect(await at({ chain: `guardians: [${address('4')}]` })).not.toBe(first);
});

test('the account takes the lowest cap and the longest window, and the rest is named as unenforced', async () => {
  const mandate = await issue({
    limits:
      '{ asset: USD, cap: 50, rate_limit: { amount: 100, per: 1h } }, { asset: usd, cap: 20, rate_limit: { amount: 500, per: 1d } }',
    rule: `${pay.replace('} }, spend', '}, memo: { matches: "INV.*" } }, approval: { above: 5 }, spend')}, { tool: read_invoice }`,
  });
  expect(compileIssue(mandate)[3][0].budget).toEqual({ cap: 20_000_000n, limit: 500_000_000n, window: 86_400 });
  expect(unenforced(mandate)).toEqual([
    'allow_calls[0]: the rule on the argument memo',
    'allow_calls[0]: approval by a person',
    'allow_calls[1]: read_invoice does not run on chain',
    'spend[0]: the account keeps one window for each asset, for all payees together',
  ]);
  expect(unenforced(await issue())).toEqual([]);
});

test('a payee that no list holds is said to be free', async () => {
  const mandate = await issue({ rule: '{ tool: pay, spend: { asset: USD, arg: amount } }' });
  expect(compileIssue(mandate)[2][0].shape.anyPayee).toBe(true);
  expect(unenforced(mandate)).toEqual(['allow_calls[0]: to has no `in` list, so the account pays anyone']);
});

test.each([
  [{ rule: pay.replace('alice', 'carol') }, 'chain.payees has no such name'],
  [{ rule: '{ tool: pay, spend: none }' }, 'must count what it pays'],
  [{ rule: pay.replace('arg: amount', 'arg: amount, decimals: 2') }, 'in whole units'],
  [{ limits: '{ asset: USD, cap: 0.0000001 }' }, 'has 6 decimals'],
  [{ chain: `calls: { pay: { contract: ${address('5')}, function: "pay(address[] to)" } }` }, 'must look like'],
  [{ chain: `calls: { pay: { contract: ${address('5')}, function: "pay(address to)" } }` }, 'argument named amount'],
  [{ chain: 'fees: { cap: 1, per_day: 1 }' }, 'at least twice the cap'],
])('terms that the account cannot hold are refused, never loosened', async (parts, message) => {
  const mandate = await issue(parts);
  expect(() => compileIssue(mandate)).toThrow(message);
});

test('a reissue of the same file is not called wider, and one with another arbiter is', async () => {
  const { cli, write, issue } = await scratchHome();
  const bonded = (more = '') => `${file({})}\nbond: { asset: USD, amount: 1${more} }`;
  await issue(bonded());
  write('same.yaml', bonded());
  write('other.yaml', bonded(`, arbiter: ${address('4')}`));
  expect(await cli(['issue', 'same.yaml'])).toMatchObject({ code: 0, stdout: expect.not.stringContaining('Wider') });
  expect((await cli(['issue', 'other.yaml'])).stdout).toContain('bond.arbiter: Has changed');
});
