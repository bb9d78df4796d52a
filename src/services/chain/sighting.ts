import type { Hex, TransactionReceipt } from 'viem';
import { changeState, standingOf } from '../../core/index.js';
import { timestamp } from '../../core/pure.js';
import { isStopped, type Sighting, sightings } from '../guardians/account.js';
import { notify } from '../notices/notify.js';
import { stateNamed } from './account/refusals.js';
import { confirmedBlock } from './blocks.js';
import { requireRecent } from './network.js';
import type { Wallet } from './wallet.js';

/** The account in a confirmed block, and in none before the transaction `after`. */
export async function sight(wallet: Wallet, after?: TransactionReceipt): Promise<Sighting> {
  const { client, account, mandate } = wallet;
  const { number } = await confirmedBlock(wallet);
  const blockNumber = after && after.blockNumber > number ? after.blockNumber : number;
  const [[, state, , liveUntil], epoch, block] = await Promise.all([
    client.readContract({ ...account, blockNumber, functionName: 'verifyMandate', args: [`0x${mandate.id}`] }),
    client.readContract({ ...account, blockNumber, functionName: 'epoch' }),
    client.getBlock({ blockNumber }),
  ]);
  const when = { block: Number(blockNumber), time: Number(block.timestamp) * 1000 };
  return { address: account.address, state: stateNamed(state), epoch, liveUntil: liveUntil * 1000, ...when };
}

/** For a stop: a thaw that is not confirmed yet has made the account live already. */
export async function sightForStop(wallet: Wallet, after?: TransactionReceipt): Promise<Sighting> {
  const seen = await sight(wallet, after);
  if (!isStopped(seen.state) || wallet.confirmations === 1) return seen;
  const latest = await sight({ ...wallet, confirmations: 1 }, after);
  return latest.epoch > seen.epoch && !isStopped(latest.state) ? latest : seen;
}

/** Before a node's word is taken that there is nothing to do. */
export async function requireCaughtUp(wallet: Wallet, atGuard?: boolean): Promise<void> {
  const { home, mandate, client, account } = wallet;
  const last = atGuard ? await home.journal(mandate.name).read((view) => view.get(sightings, mandate.name)) : undefined;
  const head = Number((await client.getBlock()).timestamp) * 1000;
  requireRecent(wallet, head, last?.address === account.address ? last.time : 0);
}

/**
 * Puts a change of the account on the receipts. When the account has stopped, the guard freezes too, unless it is
 * `thawing`. A node's word can stop the guard, and never thaws or revokes it.
 */
export async function noteSighting(
  { home, mandate }: Wallet,
  seen: Sighting,
  { transaction, thawing }: { readonly transaction?: Hex; readonly thawing?: boolean } = {},
): Promise<void> {
  const { name } = mandate;
  const { address, state, epoch, liveUntil } = seen;
  const frozen = await home.journal(name).write(async (draft) => {
    const stored = await draft.get(sightings, name);
    const last = stored?.address === address ? stored : undefined;
    if (last && (seen.time - last.time || seen.block - last.block) < 0) return undefined;
    const moved = epoch !== (last?.epoch ?? 0);
    const { id, status } = standingOf(draft, name);
    const facts = { mandate: id, kind: 'account', account: address, state, epoch, until: timestamp(liveUntil) };
    const changed = moved || transaction || (last && liveUntil !== last.liveUntil);
    const cites = changed ? [draft.append({ ...facts, ...(transaction && { transaction }) })] : [];
    const follows = moved && isStopped(state) && status === 'active' && !thawing;
    const receipt = follows ? changeState(draft, name, 'freeze', { by: ['its account'], cites }) : undefined;
    const stoppedWith = isStopped(state) ? standingOf(draft, name).stoppedBy : last?.stoppedWith;
    draft.put(sightings, name, { ...seen, stoppedWith });
    return receipt;
  });
  if (frozen === undefined) return;
  home.background(
    notify(home, { event: 'frozen', mandate: name, reason: `Its account is ${state}.`, receipt: frozen }),
  );
}
