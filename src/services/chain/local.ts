import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import {
  type Address,
  createTestClient,
  encodeFunctionData,
  type Hex,
  parseEther,
  type TestClient,
  zeroHash,
} from 'viem';
import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts';
import { Failure, visible } from '../../core/operation/index.js';
import { create2 } from './account/address.js';
import { testDollarAbi, testDollarCode } from './compiled.js';
import { foundryProgram } from './foundry.js';
import { connect, localChainId, type Network, send } from './network.js';
import { type Asset, toUnits } from './terms/assets.js';

export { localChainId };
export const localDollar: Asset = { name: 'USD', address: create2(zeroHash, testDollarCode).address, decimals: 6 };

/** The salt that gives EntryPoint 0.8 the address that it has everywhere. */
const entryPointSalt = '0x0a59dbff790c23c976a548690c27297883cc66b4c67024f9117b0238995e35e9';

export interface LocalChain extends Network {
  readonly rpc: string;
  readonly dollar: Asset;
  /** anvil's own controls, such as its clock. */
  readonly control: TestClient;
  /** The same code and salt give the same contract. */
  deploy(bytecode: Hex, salt?: Hex): Promise<Address>;
  /** Gives an address 100 of the coin for gas. */
  giveGas(address: Address): Promise<void>;
  mint(address: Address, dollars: number): Promise<void>;
  stop(): Promise<void>;
}

export function referenceContract(name: 'EntryPoint' | 'SimpleAccount' | 'SimpleAccountFactory'): Hex {
  return createRequire(import.meta.url)(`@account-abstraction/contracts/artifacts/${name}.json`).bytecode;
}

async function startAnvil(port: number): Promise<{ rpc: string; stop(): Promise<void> }> {
  const options = ['--host', '127.0.0.1', '--port', String(port), '--accounts', '0', '--hardfork', 'prague'];
  const anvil = spawn(foundryProgram('anvil'), options, { stdio: ['ignore', 'pipe', 'pipe'] });
  const kill = (): void => void anvil.kill('SIGKILL');
  process.once('exit', kill);
  const closed = once(anvil, 'close').catch(() => {});
  let complaint = '';
  anvil.stderr.on('data', (chunk) => {
    complaint ||= String(chunk);
  });
  const stop = async (): Promise<void> => {
    process.off('exit', kill);
    kill();
    await closed;
  };
  for await (const line of createInterface(anvil.stdout)) {
    const address = /^Listening on (\S+)/.exec(line)?.[1];
    if (!address) continue;
    // anvil logs every request, and would block on a full pipe.
    setImmediate(() => anvil.stdout.resume());
    return { rpc: `http://${address}`, stop };
  }
  await stop();
  throw new Failure('chain_unavailable', `The local chain did not start. ${visible(complaint.trim())}`);
}

/** A throwaway chain on loopback, with the real EntryPoint and a test dollar. It ends with this process. */
export async function startLocalChain(port = 0): Promise<LocalChain> {
  const { rpc, stop } = await startAnvil(port);
  try {
    const network = await connect({ rpc }, localChainId);
    const control = createTestClient({ mode: 'anvil', transport: network.transport });
    const faucet = privateKeyToAccount(generatePrivateKey());
    const giveGas = (address: Address): Promise<void> => control.setBalance({ address, value: parseEther('100') });
    const deploy = async (bytecode: Hex, salt: Hex = zeroHash): Promise<Address> => {
      const { address, call } = create2(salt, bytecode);
      if (!(await network.client.getCode({ address }))) await send(network, faucet, { ...call, gas: 8_000_000n });
      return address;
    };
    await giveGas(faucet.address);
    await deploy(referenceContract('EntryPoint'), entryPointSalt);
    await deploy(testDollarCode);
    const dollar = localDollar;
    const mint = async (address: Address, dollars: number): Promise<void> => {
      const args = [address, toUnits(dollars, dollar)] as const;
      const data = encodeFunctionData({ abi: testDollarAbi, functionName: 'mint', args });
      await send(network, faucet, { to: dollar.address, data });
    };
    return { ...network, rpc, dollar, control, deploy, giveGas, mint, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
