import { sortable } from '../journal/keys.js';
import { table } from '../journal/table.js';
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
  /** Its host runs it only once a person has said yes there. */
  readonly prompted?: boolean;
  readonly payment?: Payment;
  /** The key of the call's life, if it has an id. */
  readonly entry?: string;
  /** Its door has stopped waiting for the answer. The call stays here only for a person to look into. */
  readonly unanswered?: boolean;
}

export const openCalls = table<OpenCall>({
  name: 'open',
  retention: 'until the call is settled or, if it paid nothing, its values are erased',
  fleeting: true,
});

export function openCall(draft: Draft, call: OpenCall): void {
  draft.put(openCalls, sortable(call.receipt), call);
}

export function closeCall(draft: Draft, receipt: number): void {
  draft.delete(openCalls, sortable(receipt));
}

export function findOpenCall(view: View, receipt: number): Promise<OpenCall | undefined> {
  return view.get(openCalls, sortable(receipt));
}

/** The latest first. */
export async function listOpenCalls(view: View, limit: number): Promise<OpenCall[]> {
  return (await view.list(openCalls, { reverse: true, limit })).map(({ value }) => value);
}
