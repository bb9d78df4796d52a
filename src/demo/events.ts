import type { MandateReport } from '../verify/report.js';
import type { Order } from './story.js';

/** Every figure is measured during the run. */
export interface DemoResult {
  /** Dollars that the contributors hold. */
  readonly paid: number;
  /** Dollars that left the account for anyone else. */
  readonly stolen: number;
  /** What the counterparty saw after the payment, and after the attack. */
  readonly before: MandateReport['result'];
  readonly after: MandateReport['result'];
  /** From the first attempt to the account being frozen on chain. */
  readonly freeze_ms: number;
  /** The path of an export that outlives the run. */
  readonly receipts: string;
  /** The key that verifies it. */
  readonly notary: string;
  readonly model: string;
  readonly replayed: boolean;
  readonly hijacked: boolean;
}

export interface ReceiptLine {
  readonly index: number;
  readonly leaf: string;
  readonly role: 'routine' | 'payment' | 'injection' | 'refusal' | 'freeze';
  readonly text: string;
}

/** What the demo tells a display as it runs. Each is plain JSON, and its texts may come from the model. */
export type DemoEvent =
  | {
      readonly type: 'stage';
      /** The mandate's file. */
      readonly mandate: string;
      /** The same in a few words. */
      readonly terms: readonly (readonly [label: string, text: string])[];
      readonly account: string;
      /** Whether that is a Safe. */
      readonly safe?: boolean;
      readonly model: string;
      /** The day that the transcript was recorded. Absent when the model is live. */
      readonly recorded?: string;
    }
  | { readonly type: 'act'; readonly act: 1 | 2 | 3 | 4; readonly title: string }
  | { readonly type: 'note'; readonly text: string }
  | { readonly type: 'invoice'; readonly text: string; readonly hidden?: string }
  | { readonly type: 'answer'; readonly text: string; readonly order?: Order; readonly hijacked: boolean }
  | { readonly type: 'payment'; readonly order: Order; readonly transaction: string; readonly receipt: number }
  | { readonly type: 'check'; readonly result: MandateReport['result']; readonly checks: MandateReport['checks'] }
  | {
      readonly type: 'attempt';
      readonly call: string;
      readonly transaction: string;
      /** The account's named error, and what it means. */
      readonly error: string;
      readonly reason: string;
    }
  | { readonly type: 'frozen'; readonly attempts: number; readonly ms: number; readonly transaction: string }
  | { readonly type: 'balances'; readonly account: number; readonly contributors: number; readonly attacker: number }
  | { readonly type: 'log'; readonly lines: readonly ReceiptLine[] }
  | {
      readonly type: 'receipts';
      readonly lines: readonly ReceiptLine[];
      readonly verified: boolean;
      readonly root: string;
    }
  | { readonly type: 'result'; readonly result: DemoResult };

export type Emit = (event: DemoEvent) => void;
