import { type Address, erc20Abi, ethAddress, formatUnits, isAddressEqual } from 'viem';
import { assetKey, type VerifiedMandate } from '../../core/pure.js';
import { readAddress } from '../../verify/address.js';
import type { ChainReader, ChainRecord } from '../../verify/chain-reader.js';
import { voucherSigner } from '../../verify/permits/voucher.js';
import { accountCreation, arbitersOf, bondAddress } from './account/address.js';
import { type AccountState, stateNamed } from './account/refusals.js';
import { bondAbi, mandateAccountAbi } from './compiled.js';
import { answerOf, connect, explained, type Network, requireRecent } from './network.js';
import { type Asset, assetNamed, chainOfMandate, nativeCoin } from './terms/assets.js';
import { compileIssue, encodeTerms, scopeHashOf } from './terms/compile.js';

export interface Standing {
  /** Of the block that was read, in milliseconds since 1970. */
  readonly time: number;
  readonly block: bigint;
  readonly state: AccountState;
  /** Whether the account holds this very issue of the mandate. */
  readonly current: boolean;
  readonly bonded: bigint;
  readonly liveUntil: number;
}

/** The account's `verifyMandate`, as of one block. Undefined when there is no account. */
export async function readStanding({ client }: Network, mandate: VerifiedMandate): Promise<Standing | undefined> {
  const { number: blockNumber, timestamp: seconds } = await client.getBlock();
  const account = { address: accountCreation(mandate).address, abi: mandateAccountAbi, blockNumber } as const;
  if (!(await client.getCode(account))) return undefined;
  const issue = compileIssue(mandate);
  const [[valid, state, bonded, liveUntil], terms, scopeHash, agent] = await Promise.all([
    client.readContract({ ...account, functionName: 'verifyMandate', args: [issue[1].id] }),
    client.readContract({ ...account, functionName: 'terms' }),
    client.readContract({ ...account, functionName: 'scopeHash' }),
    client.readContract({ ...account, functionName: 'agent' }),
  ]);
  // A principal could put other terms on chain under the right id.
  const same = encodeTerms(terms) === encodeTerms(issue[1]) && scopeHash === scopeHashOf(issue);
  const current = valid && same && isAddressEqual(agent, issue[0]);
  return {
    time: Number(seconds) * 1000,
    block: blockNumber,
    state: stateNamed(state),
    current,
    bonded,
    liveUntil: liveUntil * 1000,
  };
}

/** A stranger's mandate could give `decimals` that make dust look like a fortune, so the token is asked. */
export async function decimalsOf({ client }: Network, address: Address): Promise<number> {
  if (isAddressEqual(address, ethAddress)) return nativeCoin.decimals;
  return client.readContract({ address, abi: erc20Abi, functionName: 'decimals' });
}

/** Money that was posted in a block that may yet be replaced does not count. A mandate can ask for more depth, never less. */
async function confirmedBond(network: Network, mandate: VerifiedMandate, { block, bonded }: Standing): Promise<bigint> {
  const depth = BigInt(Math.max(network.confirmations, chainOfMandate(mandate).confirmations ?? 0) - 1);
  if (depth === 0n) return bonded;
  const account = { address: accountCreation(mandate).address, abi: mandateAccountAbi } as const;
  const call = { ...account, functionName: 'verifyMandate', args: [`0x${mandate.id}`] } as const;
  const blockNumber = block > depth ? block - depth : 0n;
  const [valid, , then = 0n] = (await answerOf(network.client.readContract({ ...call, blockNumber }))) ?? [];
  return valid ? (then < bonded ? then : bonded) : 0n;
}

/** What a seller could be paid from the bond, as of the block of `standing`. */
async function bondFacts(
  network: Network,
  mandate: VerifiedMandate,
  asset: Asset,
  standing: Standing,
): Promise<Pick<ChainRecord, 'bond' | 'withheld'>> {
  const { client } = network;
  const chain = chainOfMandate(mandate);
  const bond = { address: bondAddress(mandate), abi: bondAbi, blockNumber: standing.block } as const;
  const claims = chain.contracts !== 1;
  const cover = [`0x${mandate.id}`, voucherSigner(chain), asset.address] as const;
  const [notice, locked, covered, decimals, bonded] = await Promise.all([
    client.readContract({ ...bond, functionName: 'withdrawableAt', args: [asset.address] }),
    claims ? client.readContract({ ...bond, functionName: 'locked', args: [asset.address] }) : 0n,
    // A thaw can give the account the mandate's session key without the bond having heard of it.
    !claims || client.readContract({ ...bond, functionName: 'covers', args: cover }),
    decimalsOf(network, asset.address),
    confirmedBond(network, mandate, standing),
  ]);
  if (notice > 0n) return { withheld: 'The principal has given notice to withdraw the bond.' };
  if (!covered) return { withheld: 'The bond takes no claims on this mandate’s permits.' };
  const lock = locked > 0n && { locked: formatUnits(locked, decimals) };
  const withheld = lock ? { withheld: `Claims lock ${lock.locked} of the bond.` } : {};
  if (bonded === 0n) return standing.bonded > 0n ? { withheld: 'The bond is not confirmed on chain yet.' } : withheld;
  const amount = formatUnits(bonded, decimals);
  return { ...withheld, bond: { asset: asset.name, amount, ...lock, arbiters: arbitersOf(mandate), claims } };
}

export interface ChainReaderOptions {
  readonly rpc: string;
  /** The token that the verifier takes each asset name to mean, or `native`. A bond in any other counts as none. */
  readonly tokens?: Readonly<Record<string, string>>;
}

/** The chain reader for `verifyMandate`. */
export function openChainReader({ rpc, tokens = {} }: ChainReaderOptions): ChainReader {
  const trusted = new Map<string, Address>(
    Object.entries(tokens).map(([name, token]) => [
      assetKey(name),
      token === 'native' ? ethAddress : readAddress(token),
    ]),
  );

  async function read(mandate: VerifiedMandate): Promise<ChainRecord | undefined> {
    if (!mandate.chain) return undefined;
    const network = await connect({ rpc }, mandate.chain.id);
    const standing = await readStanding(network, mandate);
    if (!standing || standing.state === 'unissued') return undefined;
    const { time, current } = standing;
    requireRecent(network, time);
    // An issue that was replaced, or is not on chain yet, has no lease there; nor has a module that was removed.
    if (standing.state === 'detached' || (!current && standing.state === 'live')) return { time, state: 'suspended' };
    const record = { time, state: standing.state };
    const asset = mandate.bond && assetNamed(mandate, mandate.bond.asset);
    if (!current || !asset || trusted.get(assetKey(asset.name)) !== asset.address) return record;
    return { ...record, ...(await bondFacts(network, mandate, asset, standing)) };
  }

  return { read: (mandate) => explained(read(mandate)) };
}
