import { Failure } from '../../core/operation/index.js';
import { fromHex, toHex, verifyConsistency } from '../../core/pure.js';
import { keyFor } from './keys.js';
import { act, type Wallet } from './wallet.js';

export interface Anchor {
  readonly size: number;
  readonly root: string;
}

export async function readAnchor({ client, account }: Wallet): Promise<Anchor> {
  const blockNumber = await client.getBlockNumber();
  const [size, root] = await Promise.all([
    client.readContract({ ...account, blockNumber, functionName: 'receiptsCount' }),
    client.readContract({ ...account, blockNumber, functionName: 'receiptsRoot' }),
  ]);
  return { size: Number(size), root: root.slice(2) };
}

/** Puts the log's root on chain, so that its refusals can no more be denied than its payments. */
export async function anchor(wallet: Wallet): Promise<Anchor> {
  const { home, mandate, chain } = wallet;
  const journal = home.journal(mandate.name);
  const anchored = await readAnchor(wallet);
  const head = await journal.head();
  const [size, root] = [head.size, toHex(head.root)];
  const older = { size: anchored.size, root: fromHex(anchored.root) };
  const extended =
    anchored.size === 0 ||
    (anchored.size <= size && verifyConsistency(older, head, await journal.consistencyProof(anchored.size, size)));
  if (!extended) {
    const finding = `The log does not extend the ${anchored.size} receipts that are anchored on chain`;
    throw new Failure('store_tampered', `${finding}: it was rolled back or rewritten. Restore it from a backup.`);
  }
  if (size > anchored.size) {
    await act(wallet, await keyFor(home, 'notary', [chain.notary]), 'anchor', [BigInt(size), `0x${root}`]);
  }
  return { size, root };
}
