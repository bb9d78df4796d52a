import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import {
  type Abi,
  type Address,
  concat,
  encodeFunctionData,
  type Hex,
  keccak256,
  type PrivateKeyAccount,
  pad,
  parseAbi,
  toHex,
} from 'viem';
import { toPackedUserOperation } from 'viem/account-abstraction';
import { SqliteStore } from '../../src/core/store/sqlite.js';
import {
  type AccountOperation,
  draftOperation,
  entryPoint,
  handleOpsCall,
  sign,
} from '../../src/services/chain/account/operations.js';
import { encodeExecute } from '../../src/services/chain/account/smart-account.js';
import { evmKey } from '../../src/services/chain/keys.js';
import { type LocalChain, referenceContract, startLocalChain } from '../../src/services/chain/local.js';
import { send } from '../../src/services/chain/network.js';
import { createSafe, putOnChain } from '../../src/services/chain/safe/local.js';
import { readSafe, safeAbi } from '../../src/services/chain/safe/safe.js';
import { sendAsOwners } from '../../src/services/chain/safe/transaction.js';
import { transferCall } from '../../src/services/chain/terms/tools.js';
import { locateWallet, type Wallet } from '../../src/services/chain/wallet.js';
import { type Home, initHome, openHome } from '../../src/services/home/open.js';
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
  const factory = {
    address: await deploy(concat([referenceContract('SimpleAccountFactory'), pad(entryPoint.address)])),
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

/** Safe's own ERC-4337 module. Its package would bring an old ethers into ours, so it is installed for this alone. */
function safe4337(): { abi: Abi; bytecode: Hex } {
  const folder = '.cache/safe-4337';
  const file = `${folder}/node_modules/@safe-global/safe-4337/build/artifacts/contracts/Safe4337Module.sol/Safe4337Module.json`;
  const options = ['--prefix', folder, '--ignore-scripts', '--legacy-peer-deps', '--no-audit', '--no-fund'];
  if (!existsSync(file)) execFileSync('npm', ['install', ...options, '@safe-global/safe-4337@0.3.0']);
  return JSON.parse(readFileSync(file, 'utf8'));
}

async function mandated(chain: LocalChain, home: Home, name: string, safe?: Address): Promise<Wallet> {
  const [principal, key] = await Promise.all([evmKey(home, 'principal'), evmKey(home, 'session')]);
  const mandate = {
    name,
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
      safe,
      assets: { USD: { token: chain.dollar.address, decimals: 6 } },
    },
  };
  await issueMandate(home, { text: JSON.stringify(mandate), folder: home.path });
  const wallet = await locateWallet(home, name, { rpc: chain.rpc });
  await putOnChain(wallet);
  return wallet;
}

/** Makes one payment, and resolves to its transaction's gas. */
type Pay = (time: number) => Promise<bigint>;

async function payers(chain: LocalChain, home: Home, principal: PrivateKeyAccount, key: PrivateKeyAccount) {
  const safeAddress = await createSafe(chain, [principal.address], 1);
  const [own, module] = [await mandated(chain, home, 'own'), await mandated(chain, home, 'module', safeAddress)];
  const simple = await simpleAccount(chain, key.address);
  const { abi, bytecode } = safe4337();
  const adapter = await chain.deploy(concat([bytecode, pad(entryPoint.address)]));
  const plain = await readSafe(chain, await createSafe(chain, [principal.address], 1, adapter));
  const enable = encodeFunctionData({ abi: safeAbi, functionName: 'enableModule', args: [adapter] });
  await sendAsOwners(module, { safe: plain, to: plain.address, data: enable, operation: 0 });
  for (const holder of [own.treasury, module.treasury, simple, plain.address]) await chain.mint(holder, 100_000);
  for (const sender of [own.account.address, module.account.address, simple, plain.address]) {
    const data = encodeFunctionData({ ...entryPoint, functionName: 'depositTo', args: [sender] });
    await send(chain, principal, { to: entryPoint.address, data, value: 10n ** 18n });
  }

  const call = transferCall(chain.dollar, payee, 10_000_000n);
  const handle = async (operation: AccountOperation): Promise<bigint> =>
    (await send(chain, key, { ...handleOpsCall(operation, key.address), gas: 1_000_000n })).gasUsed;
  const signed = async (sender: Address, callData: Hex): Promise<bigint> =>
    handle(await sign(chain, await draftOperation(chain, sender, callData), key));
  const ours =
    ({ account }: Wallet): Pay =>
    (time) =>
      signed(account.address, encodeExecute(call, time, keccak256(toHex(time))));
  return {
    own: ours(own),
    module: ours(module),
    simple: () =>
      signed(simple, encodeFunctionData({ abi: simpleAbi, functionName: 'execute', args: [call.to, 0n, call.data] })),
    async safeOperation() {
      const callData = encodeFunctionData({ abi, functionName: 'executeUserOp', args: [call.to, 0n, call.data, 0] });
      const always = pad('0x', { size: 12 });
      const operation = { ...(await draftOperation(chain, plain.address, callData)), signature: always };
      const args = [toPackedUserOperation(operation)];
      const hash = (await chain.client.readContract({
        address: adapter,
        abi,
        functionName: 'getOperationHash',
        args,
      })) as Hex;
      return handle({ ...operation, signature: concat([always, await principal.sign({ hash })]) });
    },
    async safeTransaction() {
      const hash = await sendAsOwners(module, { safe: plain, ...call, operation: 0 });
      return (await chain.client.getTransactionReceipt({ hash })).gasUsed;
    },
  } satisfies Record<string, Pay>;
}

const pairs = [
  { kind: 'our account', ours: 'own', theirs: 'simple', beside: 'SimpleAccount' },
  { kind: 'a Safe', ours: 'module', theirs: 'safeOperation', beside: 'a Safe with Safe4337Module' },
  { kind: 'a Safe', ours: 'module', theirs: 'safeTransaction', beside: 'its one owner, with no EntryPoint' },
] as const;

async function compare(chain: LocalChain, home: Home): Promise<Row[]> {
  await initHome(home);
  await home.keys.create('session');
  const [principal, key] = await Promise.all([evmKey(home, 'principal'), evmKey(home, 'session')]);
  for (const { address } of [principal, key]) await chain.giveGas(address);
  const pay = await payers(chain, home, principal, key);

  async function rows(apart: string, count: number, seconds: number): Promise<Row[]> {
    const means = new Map<string, number>();
    for (let at = 0; at < count; at++) {
      await chain.control.increaseTime({ seconds });
      await chain.control.mine({ blocks: 1 });
      const time = Number((await chain.client.getBlock()).timestamp);
      for (const [who, once] of Object.entries(pay))
        means.set(who, (means.get(who) ?? 0) + Number(await once(time)) / count);
    }
    const gas = (who: string): string => `${Math.round(means.get(who) ?? 0).toLocaleString('en-US')} gas`;
    return pairs.map(({ kind, ours, theirs, beside }) => {
      const ratio = (means.get(ours) ?? 0) / (means.get(theirs) ?? 0);
      const target =
        theirs === 'safeTransaction' ? { target: 'reported' } : { target: 'within 1.3×', met: ratio <= 1.3 };
      const measure = `Repeat ERC-20 payment from ${kind}, ${apart} apart`;
      return { measure, ours: gas(ours), beside, theirs: gas(theirs), result: `${ratio.toFixed(2)}×`, ...target };
    });
  }
  await rows('a second', 1, 1);
  // Each payment two hours apart opens a bucket, and the later ones also release one: the dearest steady use.
  return [...(await rows('a minute', 10, 60)), ...(await rows('two hours', 40, 7200))];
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
