// An account's nonce counts up, so payments from several processes take turns. It spares them gas and lost races.
// That an id is paid once does not rest on it.
import { setTimeout as sleep } from 'node:timers/promises';
import type { View } from '../../../core/index.js';
import { deny, Refusal } from '../../../core/operation/index.js';
import { randomHex } from '../../../core/pure.js';
import type { Wallet } from '../wallet.js';
import { journalOf, keyOf, nonceNotes } from './ledger.js';

/** How long a process that died holds up the next. One that lives extends it. */
const turnLife = 10_000;
const pause = 200;

/** Waits for the turn, and resolves to the function that ends it. */
export async function takeTurn(wallet: Wallet, signal?: AbortSignal): Promise<() => Promise<void>> {
  const [journal, key, me] = [journalOf(wallet), keyOf(wallet, 'turn'), randomHex(8)];
  const isOpen = async (view: View): Promise<boolean> => {
    const [holder = me, since] = (await view.get(nonceNotes, key))?.split(' ') ?? [];
    return holder === me || !(Math.abs(Date.now() - Number(since)) < turnLife);
  };
  const hold = (since: number): Promise<boolean> =>
    journal.write(async (draft) => {
      if (!(await isOpen(draft))) return false;
      draft.put(nonceNotes, key, `${me} ${since}`);
      return true;
    });
  while (!((await journal.read(isOpen)) && (await hold(Date.now())))) {
    if (signal?.aborted) throw new Refusal(deny('cancelled', 'The call was cancelled before it ran.'));
    await sleep(pause);
  }
  const extending = setInterval(() => hold(Date.now()).catch(() => {}), turnLife / 4);
  return async () => {
    clearInterval(extending);
    await hold(0).catch(() => {});
  };
}
