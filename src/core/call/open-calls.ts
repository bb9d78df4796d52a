import { sortable } from '../journal/keys.js';
import type { Draft, View } from '../journal/view.js';
import type { Payment } from './ledger.js';

/** A call that was released and whose outcome is not known. */
export interface OpenCall {
  readonly receipt: number;
  readonly time: number;
  /** The name and the id of the mandate. */
  readonly name: string;
  readonly mandate: string;
  readonly tool: string;
  /** The session that the call belongs to, and the one that may settle it. They differ after a take-over. */
  readonly session: string;
  readonly door: string;
  readonly caller?: string;
  readonly approved: boolean;
  readonly payment?: Payment;
  /** The key of the call's life, if it has an id. */
  readonly entry?: string;
  /** Its door has stopped waiting for the answer. The call stays here only for a person to look into. */
  readonly unanswered?: boolean;
}

export function openCall(draft: Draft, call: OpenCall): void {
  draft.put('open', sortable(call.receipt), call);
}

export function closeCall(draft: Draft, receipt: number): void {
  draft.delete('open', sortable(receipt));
}

export function findOpenCall(view: View, receipt: number): Promise<OpenCall | undefined> {
  return view.get('open', sortable(receipt));
}

/** The latest first. */
export async function listOpenCalls(view: View, limit: number): Promise<OpenCall[]> {
  return (await view.list<OpenCall>('open', { reverse: true, limit })).map(({ value }) => value);
}
