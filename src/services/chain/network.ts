import {
  type Address,
  BaseError,
  type Chain,
  ContractFunctionExecutionError,
  createPublicClient,
  createWalletClient,
  defineChain,
  encodeFunctionData,
  erc20Abi,
  ethAddress,
  type Hex,
  HttpRequestError,
  http,
  InsufficientFundsError,
  type LocalAccount,
  type PublicClient,
  RpcRequestError,
  TimeoutError,
  type TransactionReceipt,
  type Transport,
} from 'viem';
import { type BundlerClient, createBundlerClient, entryPoint08Address } from 'viem/account-abstraction';
import { isLoopback } from '../../core/mandate/hosts.js';
import { Failure, InputError } from '../../core/operation/errors.js';
import { quoted, visible } from '../../core/operation/text.js';
import { decodeRefusal, isBondRefusal, revertData } from './account/refusals.js';
import type { Asset } from './terms/assets.js';

export interface Endpoints {
  /** The node's JSON-RPC URL. */
  readonly rpc: string;
  /** An ERC-4337 bundler's URL. Without one, the session key sends its operations to the EntryPoint itself. */
  readonly bundler?: string;
}

export interface Network {
  readonly client: PublicClient<Transport, Chain>;
  readonly bundler?: BundlerClient;
  readonly transport: Transport;
}

/** How long to wait for a transaction to be mined, in milliseconds. */
export const patience = 120_000;

function transportTo(url: string, role: string): Transport {
  if (/^https?:\/\//i.test(url) && URL.canParse(url)) return http(url, { retryCount: 1, timeout: 15_000 });
  throw new InputError(`The ${role} must be an http or https URL, such as http://127.0.0.1:8545.`);
}

/** Turns a library's error into one that says what to do. URLs often hold an API key, so only the host is named. */
export function explain(error: unknown, asset?: Asset): unknown {
  if (!(error instanceof BaseError)) return error;
  const data = revertData(error);
  if (data) {
    const { code, reason } = decodeRefusal(data, asset);
    return new Failure(code, reason);
  }
  const silent = error.walk((cause) => cause instanceof HttpRequestError || cause instanceof TimeoutError);
  if (silent) {
    const { url, status } = silent as { url?: string; status?: number };
    const where = url ? new URL(url).host : 'The node or the bundler';
    const what = status ? `answered with HTTP ${status}` : 'does not answer';
    return new Failure('chain_unavailable', `${where} ${what}. Check --rpc and --bundler, then try again.`);
  }
  return new Failure('chain_refused', visible([error.shortMessage, error.details].join(' ').replace(/\s+/g, ' ')));
}

export async function explained<Result>(work: Promise<Result>, asset?: Asset): Promise<Result> {
  try {
    return await work;
  } catch (error) {
    throw explain(error, asset);
  }
}

/** What a contract answers, or undefined if it reverts or means something else. A failure of the node is still thrown. */
export async function answerOf<Result>(read: Promise<Result>): Promise<Result | undefined> {
  try {
    return await read;
  } catch (error) {
    if (!(error instanceof ContractFunctionExecutionError)) throw error;
    // viem takes a node's internal error for a revert, so the node's own words decide.
    const fault = error.walk((cause) =>
      [RpcRequestError, HttpRequestError, TimeoutError].some((kind) => cause instanceof kind),
    );
    if (!fault || /revert/i.test((fault as BaseError).details)) return undefined;
    throw error;
  }
}

/** Connects, and makes sure that every endpoint serves the mandate's chain. */
export async function connect({ rpc, bundler: bundlerUrl }: Endpoints, id: number): Promise<Network> {
  const transport = transportTo(rpc, 'RPC address');
  const nativeCurrency = { name: 'coin', symbol: 'coin', decimals: 18 };
  const chain = defineChain({ id, name: `chain ${id}`, nativeCurrency, rpcUrls: { default: { http: [rpc] } } });
  const pollingInterval = isLoopback(new URL(rpc).hostname) ? 50 : 1000;
  // An off-chain lookup would let a contract choose a URL for us to fetch.
  const client = createPublicClient({ chain, transport, pollingInterval, cacheTime: 0, ccipRead: false });
  const expectChain = async (role: string, found: Promise<number>): Promise<void> => {
    const actual = await explained(found);
    if (actual !== id) throw new InputError(`The ${role} serves chain ${actual}, but the mandate is for chain ${id}.`);
  };
  await expectChain('RPC node', client.getChainId());
  if (!bundlerUrl) return { client, transport };

  const bundler = createBundlerClient({ client, chain, transport: transportTo(bundlerUrl, 'bundler') });
  await expectChain('bundler', bundler.getChainId());
  const supported = await explained(bundler.getSupportedEntryPoints());
  if (!supported.some((address) => address.toLowerCase() === entryPoint08Address.toLowerCase())) {
    throw new InputError(`The bundler does not serve EntryPoint 0.8, only ${quoted(supported.join(', '))}.`);
  }
  return { client, transport, bundler };
}

export function balanceOf({ client }: Network, asset: Asset, holder: Address): Promise<bigint> {
  if (asset.address === ethAddress) return client.getBalance({ address: holder });
  return client.readContract({ address: asset.address, abi: erc20Abi, functionName: 'balanceOf', args: [holder] });
}

export interface Transaction {
  readonly to?: Address;
  readonly data?: Hex;
  readonly value?: bigint;
  /** With a limit given, the transaction is sent without a trial run. */
  readonly gas?: bigint;
}

export function needsGas(address: Address): Failure {
  return new Failure('chain_refused', `${address} has too little of the native coin for gas. Send it some first.`);
}

/** Sends a transaction and waits until it is mined, whether or not it succeeds. */
export async function mine(network: Network, from: LocalAccount, request: Transaction): Promise<TransactionReceipt> {
  const { client, transport } = network;
  const sender = createWalletClient({ account: from, chain: client.chain, transport });
  // Tried first without fees, so that a refusal is not mistaken for a lack of gas money.
  const gas = request.gas ?? ((await client.estimateGas({ ...request, account: from.address })) * 6n) / 5n;
  try {
    const hash = await sender.sendTransaction({ ...request, gas });
    return await client.waitForTransactionReceipt({ hash, timeout: patience, checkReplacement: false });
  } catch (error) {
    const poor = error instanceof BaseError && error.walk((cause) => cause instanceof InsufficientFundsError);
    throw poor ? needsGas(from.address) : error;
  }
}

export async function send(network: Network, from: LocalAccount, request: Transaction): Promise<TransactionReceipt> {
  const receipt = await mine(network, from, request);
  if (receipt.status === 'success') return receipt;
  throw new Failure('chain_refused', `The transaction ${receipt.transactionHash} was mined, and reverted.`);
}

/** Calls a function of the bond that takes `amount` of an asset from the sender. */
export async function payBond(
  network: Network,
  from: LocalAccount,
  call: { readonly to: Address; readonly data: Hex },
  asset: Asset,
  amount: bigint,
): Promise<TransactionReceipt> {
  if (asset.address === ethAddress) return send(network, from, { ...call, value: amount });
  // Tried first, so that no approval is paid for a call that the contract refuses on other grounds.
  await network.client.call({ ...call, account: from.address, blockTag: 'pending' }).catch((error) => {
    const data = revertData(error);
    if (data && isBondRefusal(data)) throw error;
  });
  const data = encodeFunctionData({ abi: erc20Abi, functionName: 'approve', args: [call.to, amount] });
  await send(network, from, { to: asset.address, data });
  return send(network, from, call);
}
