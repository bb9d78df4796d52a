import {
  type Address,
  BaseError,
  BlockNotFoundError,
  type Chain,
  ContractFunctionExecutionError,
  createPublicClient,
  defineChain,
  erc20Abi,
  ethAddress,
  type FeeValuesEIP1559,
  type Hex,
  HttpRequestError,
  http,
  keccak256,
  type LocalAccount,
  type PublicClient,
  RpcRequestError,
  TimeoutError,
  type TransactionReceipt,
  type Transport,
  withRetry,
} from 'viem';
import { type BundlerClient, createBundlerClient, entryPoint08Address } from 'viem/account-abstraction';
import { Failure, InputError, quoted, visible } from '../../core/operation/index.js';
import { isLoopback, timestamp } from '../../core/pure.js';
import { decodeRefusal, revertData } from './account/refusals.js';
import { isConfirmed, receiptOf } from './blocks.js';
import { needsGas, outbid } from './fees.js';
import type { Asset } from './terms/assets.js';

export interface Endpoints {
  /** The node's JSON-RPC URL. */
  readonly rpc: string;
  /** An ERC-4337 bundler's URL. Without one, the session key sends its operations to the EntryPoint itself. */
  readonly bundler?: string;
  /** How long to wait for a transaction to be mined and confirmed, in milliseconds. Default: two minutes. */
  readonly timeout?: number;
}

export interface Network {
  readonly client: PublicClient<Transport, Chain>;
  readonly bundler?: BundlerClient;
  readonly transport: Transport;
  readonly timeout: number;
  /** How many blocks, its own included, make a transaction count. */
  readonly confirmations: number;
  /** Hears of each transaction that `send` has seen succeed. */
  onSent?(transaction: Hex): void;
}

export const localChainId = 31337;

/** Behind a balancer, one node names a block that the next has not got yet. */
const lagging = /header (for hash )?not found|unknown block|block not found|BlockOutOfRange|beyond current head/i;

function transportTo(url: string, role: string, pause: number): Transport {
  if (/^https?:\/\//i.test(url) && URL.canParse(url)) {
    return (parameters) => {
      const { request, ...rest } = http(url, { retryCount: 3, retryDelay: pause / 4, timeout: 10_000 })(parameters);
      const retries = {
        retryCount: 4,
        delay: pause,
        shouldRetry: ({ error }: { error: Error }) => says(error, lagging),
      };
      return {
        ...rest,
        request: ((args, options) => withRetry(() => request(args, options), retries)) as typeof request,
      };
    };
  }
  throw new InputError(`The ${role} must be an http or https URL, such as http://127.0.0.1:8545.`);
}

/** Nodes agree on few error codes, so their words are all there is to go by. */
export const says = (error: unknown, words: RegExp): boolean => error instanceof BaseError && words.test(error.details);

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
  if (says(error, lagging) || error.walk((cause) => cause instanceof BlockNotFoundError)) {
    return new Failure('chain_unavailable', 'The node is behind the chain. Try again, or give another --rpc.');
  }
  if (says(error, /rate.?limit|too many requests|limit exceeded|exceeded its|block range/i)) {
    return new Failure('chain_unavailable', `The node limits requests: ${quoted(error.details)}. Try again later.`);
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
export async function connect(
  { rpc, bundler: bundlerUrl, timeout = 120_000 }: Endpoints,
  id: number,
  confirmations = id === localChainId ? 1 : 3,
): Promise<Network> {
  const pollingInterval = isLoopback(URL.parse(rpc)?.hostname ?? '') ? 50 : 1000;
  const transport = transportTo(rpc, 'RPC address', pollingInterval);
  const nativeCurrency = { name: 'coin', symbol: 'coin', decimals: 18 };
  const chain = defineChain({ id, name: `chain ${id}`, nativeCurrency, rpcUrls: { default: { http: [rpc] } } });
  // An off-chain lookup would let a contract choose a URL for us to fetch.
  const client = createPublicClient({ chain, transport, pollingInterval, cacheTime: 0, ccipRead: false });
  const expectChain = async (role: string, found: Promise<number>): Promise<void> => {
    const actual = await explained(found);
    if (actual !== id) throw new InputError(`The ${role} serves chain ${actual}, but the mandate is for chain ${id}.`);
  };
  await expectChain('RPC node', client.getChainId());
  if (!bundlerUrl) return { client, transport, timeout, confirmations };

  const bundler = createBundlerClient({
    client,
    chain,
    transport: transportTo(bundlerUrl, 'bundler', pollingInterval),
  });
  await expectChain('bundler', bundler.getChainId());
  const supported = await explained(bundler.getSupportedEntryPoints());
  if (!supported.some((address) => address.toLowerCase() === entryPoint08Address.toLowerCase())) {
    throw new InputError(`The bundler does not serve EntryPoint 0.8, only ${quoted(supported.join(', '))}.`);
  }
  return { client, transport, timeout, confirmations, bundler };
}

const oldestHead = 3_600_000;

/**
 * A node that has stopped following its chain still answers. `head` is the time of its latest block, and `known` that
 * of a block seen before. The local chain makes a block only when something happens, so it may be of any age.
 */
export function requireRecent({ client }: Network, head: number, known = 0): void {
  if (head >= known && (client.chain.id === localChainId || Date.now() - head <= oldestHead)) return;
  throw new Failure('chain_unavailable', `The node is behind: its latest block is of ${timestamp(head)}.`);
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
  /** It does no harm twice, and takes the place of a transaction of its sender's that is stuck. */
  readonly overtakes?: boolean;
}

const mostOffers = 8;

// Browsers load this file too.
const sleep = (milliseconds: number): Promise<void> => new Promise((wake) => setTimeout(wake, milliseconds));

/**
 * Sends a transaction and waits until it is confirmed, whether or not it succeeds. While it is stuck or dropped, it is
 * offered again at higher fees. Every offer has one nonce, so one at most is mined.
 */
export async function mine(
  network: Network,
  from: LocalAccount,
  transaction: Transaction,
): Promise<TransactionReceipt> {
  const { client, timeout } = network;
  const { overtakes, ...request } = transaction;
  // Tried first without fees, so that a refusal is not mistaken for a lack of gas money.
  const gas = request.gas ?? ((await client.estimateGas({ ...request, account: from.address })) * 6n) / 5n;
  const nonce = await client.getTransactionCount({ address: from.address, blockTag: overtakes ? 'latest' : 'pending' });
  const offers: Hex[] = [];
  const mined = async () => (await Promise.all(offers.map((hash) => receiptOf(network, hash)))).find(Boolean);
  const deadline = performance.now() + timeout;
  let fees: FeeValuesEIP1559 | undefined;
  let due = 0;

  async function offer(): Promise<void> {
    fees = outbid(await client.estimateFeesPerGas(), fees);
    const signed = await from.signTransaction({ ...request, ...fees, chainId: client.chain.id, gas, nonce });
    offers.push(keccak256(signed));
    due = performance.now() + timeout / 4;
    try {
      await client.request({ method: 'eth_sendRawTransaction', params: [signed] });
    } catch (error) {
      if (says(error, /underpriced|fee too low|less than block base fee/i)) due = 0;
      // An offer that may be mined must never be reported as refused, or it would be sent again under a new nonce.
      else if (says(error, /already known|already imported/i) || offers.length > 1 || (await mined())) return;
      else if (says(error, /insufficient funds/i)) throw needsGas(from.address);
      else if (overtakes || !says(error, /nonce too low/i)) throw error;
    }
  }

  try {
    for (await offer(); ; await sleep(client.pollingInterval)) {
      const receipt = await mined();
      if (receipt && (await isConfirmed(network, receipt))) return receipt;
      if (performance.now() > deadline) throw new Failure('chain_unavailable', 'The time for it has run out.');
      if (!receipt && performance.now() >= due && offers.length < mostOffers) await offer();
    }
  } catch (error) {
    const cause = explain(error);
    if (offers.length === 0 || !(cause instanceof Failure) || cause.code !== 'chain_unavailable') throw error;
    throw new Failure(cause.code, `${cause.message} The transaction ${offers.at(-1)} may still be confirmed.`);
  }
}

export async function send(network: Network, from: LocalAccount, request: Transaction): Promise<TransactionReceipt> {
  const receipt = await mine(network, from, request);
  const { status, transactionHash: hash } = receipt;
  if (status !== 'success') throw new Failure('chain_refused', `The transaction ${hash} was mined, and reverted.`);
  network.onSent?.(hash);
  return receipt;
}
