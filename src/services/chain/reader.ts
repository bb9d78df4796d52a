import { type Address, erc20Abi, ethAddress, formatUnits, isAddressEqual } from 'viem';
import { assetKey, type VerifiedMandate } from '../../core/mandate/mandate.js';
import { readAddress } from '../../core/mandate/sections/chain.js';
import type { ChainReader, ChainRecord } from '../../verify/chain-reader.js';
import { accountCreation } from './account/address.js';
import { type AccountState, stateNamed } from './account/refusals.js';
import { mandateAccountAbi } from './compiled.js';
import { connect, explained, type Network } from './network.js';
import { assetNamed, nativeCoin } from './terms/assets.js';
import { compileIssue, encodeTerms, scopeHashOf } from './terms/compile.js';

export interface Standing {
  /** Of the block that was read, in milliseconds since 1970. */
  readonly time: number;
  readonly state: AccountState;
  /** Whether the account holds this very issue of the mandate. */
  readonly current: boolean;
  readonly bonded: bigint;
  readonly liveUntil: number;
}

/** The account's `verifyMandate`, as of one block. Undefined when there is no account. */
export async function readStanding({ client }: Network, mandate: VerifiedMandate): Promise<Standing | undefined> {
  const { number: blockNumber, timestamp } = await client.getBlock();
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
  return { time: Number(timestamp) * 1000, state: stateNamed(state), current, bonded, liveUntil: liveUntil * 1000 };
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
    const { time, state, current, bonded } = standing;
    // An issue that was replaced, or is not on chain yet, has no lease there.
    if (!current) return { time, state: state === 'live' ? 'suspended' : state };
    const asset = mandate.bond && assetNamed(mandate, mandate.bond.asset);
    if (!asset || bonded === 0n || trusted.get(assetKey(asset.name)) !== asset.address) return { time, state };
    // The mandate's own `decimals` could make dust look like a fortune.
    const decimals =
      asset.address === ethAddress
        ? nativeCoin.decimals
        : await network.client.readContract({ address: asset.address, abi: erc20Abi, functionName: 'decimals' });
    return { time, state, bond: { asset: asset.name, amount: formatUnits(bonded, decimals) } };
  }

  return { read: (mandate) => explained(read(mandate)) };
}
