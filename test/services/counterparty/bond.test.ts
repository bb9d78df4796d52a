import { expect, test } from 'vitest';
import { present } from '../../../src/exports/index.js';
import { postBond } from '../../../src/services/chain/bond.js';
import { scratchHome } from '../../support/home.js';
import { funded, sharedChain } from '../chain/support.js';

const chain = sharedChain();

test('`verify-mandate` is bonded only once the bond is on a real chain', async () => {
  const { home, mandate, wallet, principal, write } = await funded(chain);
  const file = write('p.json', JSON.stringify(await present(home, 'payouts', { audience: 'shop', challenge: 'c' })));
  const demands = [
    '--principal',
    mandate.principal,
    '--audience',
    'shop',
    '--challenge',
    'c',
    '--bond',
    '1000 USD',
    '--json',
  ];
  const reading = ['--rpc', chain.rpc, '--token', `USD=${chain.dollar.address}`];
  const stranger = await scratchHome();
  const verify = async () => JSON.parse((await stranger.cli(['verify-mandate', file, ...demands, ...reading])).stdout);
  expect(await verify()).toMatchObject({ result: 'red', reason: expect.stringContaining('only claimed') });
  await chain.mint(principal, 1000);
  await postBond(wallet);
  expect(await verify()).toMatchObject({ result: 'green', checks: { bonded: { status: 'pass' } } });
});
