import type { Hex } from 'viem';
import { amountOf, InputError, type JsonObject, quoted } from '../../../core/operation/index.js';
import { assetKey, type CallOptions, type Mandate, type Session } from '../../../core/pure.js';
import { encodeExecute } from '../account/smart-account.js';
import { assetNamed } from '../terms/assets.js';
import { type ChainTool, callFor, chainTool, spellPayee } from '../terms/tools.js';
import type { Wallet } from '../wallet.js';
import { runOnce } from './once.js';

export interface Payment {
  /** A name in `chain.payees`, or an address. */
  readonly to: string;
  /** In whole units. */
  readonly amount: string | number;
  readonly asset?: string;
  /** Such as an invoice number. Each id is paid at most once. */
  readonly id: string;
}

export interface Paid {
  readonly transaction: Hex;
  /** The index of the guard's receipt. */
  readonly receipt: number;
  /** It had been paid before, and nothing moved this time. */
  readonly repeated: boolean;
}

/** A payment as the arguments that the mandate's rules for `tool` speak of. */
export function paymentArgs(mandate: Mandate, tool: ChainTool, { to, amount, asset }: Omit<Payment, 'id'>): JsonObject {
  const { spend, payee } = tool;
  if (!spend || !payee) throw new InputError(`The tool ${tool.name} does not pay an amount to a payee.`);
  if (spend.asset && asset && assetKey(asset) !== assetKey(spend.asset)) {
    throw new InputError(`The tool ${tool.name} pays in ${spend.asset}, not in ${quoted(asset)}.`);
  }
  return {
    [payee]: spellPayee(mandate, tool, to),
    [spend.arg]: amountOf(amount)?.toFixed() ?? String(amount),
    ...(spend.asset_from && { [spend.asset_from]: assetNamed(mandate, asset).name }),
  };
}

/** Calls one of the mandate's chain tools, through the guard and then the account. */
export async function callTool(
  wallet: Wallet,
  session: Session,
  { id, tool: name, args: given }: { readonly id: string; readonly tool: string; readonly args: JsonObject },
  options?: CallOptions,
): Promise<Paid> {
  const { mandate } = wallet;
  const tool = chainTool(mandate, name);
  const { payee = '' } = tool;
  const named = given[payee];
  const args = typeof named === 'string' ? { ...given, [payee]: spellPayee(mandate, tool, named) } : given;
  const plan = (released: JsonObject, time: number, ref: Hex) => {
    const call = callFor(mandate, tool, released);
    return { callData: encodeExecute(call, time, ref), spent: call.spent };
  };
  const { transaction, receipt, repeated } = await runOnce(wallet, session, { id, tool: name, args, plan }, options);
  return { transaction, receipt, repeated };
}

export async function pay(wallet: Wallet, session: Session, payment: Payment, options?: CallOptions): Promise<Paid> {
  const args = paymentArgs(wallet.mandate, chainTool(wallet.mandate, 'pay'), payment);
  return callTool(wallet, session, { id: payment.id, tool: 'pay', args }, options);
}
