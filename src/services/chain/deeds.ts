import type { Hex } from 'viem';
import type { Wallet } from './wallet.js';

/** Something that the principal did to the account or its bond. */
export interface Deed {
  readonly deed: 'deploy' | 'fund' | 'recover' | 'bond' | 'notice' | 'withdraw';
  /** With its asset: what moved or, for the bond, what it then holds. */
  readonly sum?: string;
}

export async function recordDeed({ home, mandate, account }: Wallet, deed: Deed, transaction: Hex): Promise<void> {
  const fields = { mandate: mandate.id, kind: 'account', account: account.address, ...deed, transaction };
  await home.journal(mandate.name).write(async (draft) => draft.append(fields));
}
