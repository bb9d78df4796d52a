import { type Hex, keccak256, stringToHex } from 'viem';
import { InputError, type JsonObject } from '../../../core/operation/index.js';
import type { Attempt } from './ledger.js';
import type { Plan } from './prepare.js';

export interface Job {
  /** The caller's name for this payment, such as an invoice number. Each is paid at most once. */
  readonly id: string;
  readonly tool: string;
  readonly args: JsonObject;
  /** Anything else that makes this a different payment. */
  readonly subject?: string;
  /** Builds the operation from the arguments that the guard released. */
  plan(args: JsonObject, time: number, ref: Hex): Plan;
  /**
   * For an operation that only reserves the money, whose caller then gives the call its outcome. It says whether an
   * earlier reservation is still `good`, is `expired` for certain, or has `lapsed` as far as is known.
   */
  reservation?(attempt: Attempt): Promise<'good' | 'expired' | 'lapsed'>;
}

export interface Done {
  readonly attempt: Attempt;
  readonly transaction: Hex;
  readonly receipt: number;
  /** It had been done before, and nothing moved this time. */
  readonly repeated: boolean;
}

export const sameId = 'Repeat it with the same id: it will not be paid twice.';

export function refOf(id: string): Hex {
  if (id.trim()) return keccak256(stringToHex(id.trim()));
  throw new InputError('A payment needs an id, such as its invoice number, so that a retry is safe.');
}
