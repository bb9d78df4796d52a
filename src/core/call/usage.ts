// A call whose cost is known only afterwards is charged the most that it may use, and settled to what it did use.

import type { Draft } from '../journal/view.js';
import { randomHex } from '../keys/bytes.js';
import { decimal } from '../operation/decimal.js';
import { commit, saltBytes } from '../receipts/receipt.js';
import type { Usage } from './api.js';
import { rebook } from './ledger.js';
import type { OpenCall } from './open-calls.js';

type Spent = readonly { readonly asset: string; readonly amount: string }[];

/** Returns what the outcome's receipt says of it. A charge that was not read from `usage` stays as it is. */
export async function settleToUsage(draft: Draft, { receipt, payment }: OpenCall, usage: Usage) {
  if (!payment) return { detail: { usage } };
  const settled = (amount: string): string =>
    Object.values(usage).find(({ reserved }) => decimal(reserved).eq(amount))?.used ?? amount;
  await rebook(draft, receipt, payment, settled);
  const reserved = (await draft.detail<{ spent?: Spent }>(receipt))?.spent;
  const spent = reserved?.map(({ asset, amount }) => ({ asset, amount: settled(amount) }));
  const salt = spent && randomHex(saltBytes);
  return { spending: salt && commit(salt, JSON.stringify({ spent })), detail: { usage, spent, spending_salt: salt } };
}
