import {
  type Address,
  concat,
  encodeAbiParameters,
  encodeFunctionData,
  type Hex,
  keccak256,
  parseAbi,
  toHex,
} from 'viem';
import { type Home, initHome, openHome } from '../../src/core/journal/home.js';
import { SqliteStore } from '../../src/core/store/sqlite.js';
import { draftOperation, entryPoint, handleOpsCall, sign } from '../../src/services/chain/account/operations.js';
import { encodeExecute } from '../../src/services/chain/account/smart-account.js';
import { evmKey } from '../../src/services/chain/keys.js';
import { type LocalChain, referenceContract, startLocalChain } from '../../src/services/chain/local.js';
import { send } from '../../src/services/chain/network.js';
import { deploy } from '../../src/services/chain/principal.js';
import { transferCall } from '../../src/services/chain/terms/tools.js';
import { locateWallet } from '../../src/services/chain/wallet.js';
import { issueMandate } from '../../src/services/issuing/issue.js';
import { onRealDisk, type Row, type Suite } from '../measure.js';

const payee: Address = '0x5b38da6a701c568545dcfcb03fcb875f56beddc4';

const simpleAbi = parseAbi([
  'function createAccount(address owner, uint256 salt) returns (address)',
  'function getAddress(address owner, uint256 salt) view returns (address)',
  'function senderCreator() view returns (address)',
  'function execute(address target, uint256 value, bytes data)',
]);

/** The reference account as its factory makes it, behind a proxy. Only the EntryPoint's helper may call the factory. */
async function simpleAccount({ client, control, deploy, giveGas }: LocalChain, owner: Address): Promise<Address> {
  const argument = encodeAbiParameters([{ type: 'address' }], [entryPoint.address]);
  const factory = {
    address: await deploy(concat([referenceContract('SimpleAccountFactory'), argument])),
    abi: simpleAbi,
  };
  const from = await client.readContract({ ...factory, functionName: 'senderCreator' });
  await giveGas(from);
  const data = encodeFunctionData({ ...factory, functionName: 'createAccount', args: [owner, 0n] });
  await client.waitForTransactionReceipt({
    hash: await control.sendUnsignedTransaction({ from, to: factory.address, data }),
  });
  return client.readContract({ ...factory, functionName: 'getAddress', args: [owner, 0n] });
}

async function compare(chain: LocalChain, home: Home): Promise<Row[]> {
  await initHome(home);
  await home.keys.create('session');
  const [principal, key] = await Promise.all([evmKey(home, 'principal'), evmKey(home, 'session')]);
  const mandate = {
    name: 'gas',
    heartbeat: '30d',
    scope: {
      valid_until: '60d',
      spend: [{ asset: 'USD', cap: 50, rate_limit: { amount: 500, per: '24h' } }],
      allow_calls: [{ tool: 'pay', args: { to: { in: [payee] } }, spend: { asset: 'USD', arg: 'amount' } }],
    },
    chain: {
      id: 31337,
      principal: principal.address,
      agent: key.address,
      assets: { USD: { token: chain.dollar.address, decimals: 6 } },
    },
  };
  await issueMandate(home, { text: JSON.stringify(mandate), folder: home.path });
  const wallet = await locateWallet(home, 'gas', { rpc: chain.rpc });
  for (const { address } of [principal, key]) await chain.giveGas(address);
  await deploy(wallet);
  const [ours, theirs] = [wallet.account.address, await simpleAccount(chain, key.address)];
  for (const account of [ours, theirs]) {
    await chain.mint(account, 100_000);
    const data = encodeFunctionData({ ...entryPoint, functionName: 'depositTo', args: [account] });
    await send(chain, principal, { to: entryPoint.address, data, value: 10n ** 18n });
  }

  const call = transferCall(chain.dollar, payee, 10_000_000n);
  const gasOf = async (account: Address, callData: Hex): Promise<number> => {
    const operation = await sign(chain, await draftOperation(chain, account, callData), key);
    return Number((await send(chain, key, { ...handleOpsCall(operation, key.address), gas: 1_000_000n })).gasUsed);
  };
  const round = async (seconds: number): Promise<{ ours: number; theirs: number }> => {
    await chain.control.increaseTime({ seconds });
    await chain.control.mine({ blocks: 1 });
    const time = Number((await chain.client.getBlock()).timestamp);
    return {
      ours: await gasOf(ours, encodeExecute(call, time, keccak256(toHex(time)))),
      theirs: await gasOf(
        theirs,
        encodeFunctionData({ abi: simpleAbi, functionName: 'execute', args: [call.to, 0n, call.data] }),
      ),
    };
  };
  const row = async (measure: string, count: number, seconds: number): Promise<Row> => {
    const rounds: { ours: number; theirs: number }[] = [];
    for (let at = 0; at < count; at++) rounds.push(await round(seconds));
    const mean = (who: 'ours' | 'theirs'): number => rounds.reduce((sum, each) => sum + each[who], 0) / count;
    const ratio = mean('ours') / mean('theirs');
    const gas = (who: 'ours' | 'theirs'): string => `${Math.round(mean(who)).toLocaleString('en-US')} gas`;
    return {
      measure,
      ours: gas('ours'),
      beside: 'SimpleAccount',
      theirs: gas('theirs'),
      result: `${ratio.toFixed(2)}×`,
      target: 'within 1.3×',
      met: ratio <= 1.3,
    };
  };
  await round(1);
  return [
    await row('Repeat ERC-20 payment, a minute apart', 10, 60),
    // Each of these opens a bucket, and the later ones also release one: the dearest steady use.
    await row('Repeat ERC-20 payment, two hours apart', 40, 7200),
  ];
}

const suite: Suite = () =>
  onRealDisk(async (path) => {
    const chain = await startLocalChain();
    const home = await openHome({ path, store: new SqliteStore(`${path}/mandate.db`) });
    try {
      return await compare(chain, home);
    } finally {
      await home.close();
      await chain.stop();
    }
  });

export default suite;
