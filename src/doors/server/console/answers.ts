// What the console's server tells its pages.
import type { ApprovalRequest, Enrolment, Mandate, Receipt } from '../../../core/pure.js';
import type { Waiting } from '../../../services/approvals/inbox.js';
import type { RequestState } from '../../../services/approvals/state.js';
import type { Card } from '../../../services/gate/card.js';
import type { Question, QuestionState } from '../../../services/gate/questions.js';
import type { MandateStatus } from '../../../services/status/status.js';
import type { Strength } from '../../../services/status/strength.js';
import type { WorstCase } from '../../../services/worst-case/report.js';

export interface Pulse {
  /** Changes whenever a log does. */
  readonly version: string;
  readonly now: number;
  /** Absent for someone who came by the server's link. */
  readonly viewer?: string;
  /** Whom the viewer's passkey stands for. */
  readonly member?: string;
  /** They came by the company's provider, so their groups decide what they see. */
  readonly company?: true;
  readonly logs: readonly string[];
  readonly pending: number;
}

export interface CompanyAnswer {
  readonly token: string;
  /** The link at which an approver enrols a passkey, or why there is none. */
  readonly invitation?: string;
  readonly problem?: string;
}

/** An approver or a guardian. */
export interface Person {
  readonly member: string;
  readonly name: string;
  /** Its key is a file in this home, so a program there needs no passkey to sign as it. */
  readonly keyFile: boolean;
  /** Only those that count in this role. */
  readonly passkeys: readonly Enrolment[];
}

export interface People {
  readonly approvers: readonly Person[];
  readonly guardians: readonly Person[];
  /** The principal's key is a file in this home, so a program there can invite a passkey of its own. */
  readonly principalIsFile: boolean;
}

export interface Line {
  readonly index: number;
  readonly time: string;
  readonly sentence: string;
}

export interface Spending {
  readonly asset: string;
  readonly per: string;
  readonly start: number;
  readonly step: number;
  /** What was spent in each step, as exact decimals. */
  readonly amounts: readonly string[];
}

/** What one recipient has left of the budget at `place`. */
export interface Holding {
  readonly place: string;
  readonly holder: string;
  readonly left: string;
}

export interface MandateAnswer {
  readonly status: MandateStatus;
  readonly constitution?: string;
  /** Whether it is frozen itself, whatever the state of the mandates above it. */
  readonly frozen: boolean;
  /** The mandate above it whose state stops it. */
  readonly stoppedAbove?: string;
  readonly holdings: readonly Holding[];
  readonly strength: Strength;
  /** The receipt of the freeze or revocation. */
  readonly stoppedBy?: number;
  readonly spending: readonly Spending[];
  readonly refusals: readonly Line[];
  /** Older receipts may hold more refusals. */
  readonly searching: boolean;
  /** The latest news of the latest claims on the bond, as far as the chain has been read. */
  readonly claims: readonly (Line & { readonly open: boolean })[];
  readonly delegations: readonly Pick<MandateStatus, 'name' | 'state'>[];
  readonly people: People;
}

export interface MandatePageAnswer extends MandateAnswer {
  readonly signed: Mandate;
}

export interface WorstCaseAnswer extends WorstCase {
  readonly findings: readonly (WorstCase['findings'][number] & { readonly asks_after_untrusted: boolean })[];
}

export interface TaskChoice {
  readonly task: string;
  readonly time: string;
  readonly words: string;
}

/** A log that cannot be read. It must not hide the others. */
export interface Unreadable {
  readonly name: string;
  readonly problem: string;
}

export interface Overview {
  readonly totals: { readonly live: number; readonly stopped: number; readonly receipts: number };
  readonly matching: number;
  readonly mandates: readonly MandateAnswer[];
  readonly unreadable: readonly Unreadable[];
}

export interface Entry {
  readonly receipt: Receipt;
  /** The server's own sentence, in place of values that are too large for a list. */
  readonly abridged?: string;
}

export interface Signed {
  readonly entries: readonly Entry[];
  readonly notary: string;
  /** Names for the keys of this home and for the ids of delegations. */
  readonly names: Readonly<Record<string, string>>;
}

export interface TimelinePage extends Signed {
  readonly size: number;
  /** Every receipt from this index up to `before` was looked at. */
  readonly reached: number;
}

export interface Story extends Signed {
  /** Each value of a refused call, with the receipt of the read that brought it in. */
  readonly firstSeen: readonly { readonly value: string; readonly refused: number; readonly receipt: number }[];
}

export interface InboxItem extends Waiting {
  /** For one that was approved: what it covers, and how many uses are left where there is a limit. */
  readonly words?: string;
  readonly uses?: number;
}

export interface Inbox {
  readonly pending: readonly InboxItem[];
  readonly given: readonly InboxItem[];
  readonly unreadable: readonly Unreadable[];
}

export interface RequestAnswer {
  readonly request: ApprovalRequest;
  readonly previous?: ApprovalRequest;
  /** A later request that changes this one. */
  readonly successor?: string;
  readonly state: RequestState;
  /** The people who may not decide this one, because they made it. */
  readonly barred: readonly string[];
  readonly people: People;
}

export interface HouseAnswer {
  readonly name: string;
  readonly mandate: string;
  readonly questions: readonly (Question & { readonly state: QuestionState })[];
  readonly people: People;
}

export interface CardsPage {
  readonly cards: readonly { readonly card: Card; readonly warnings: readonly string[] }[];
  /** Pass it as `before` to keep this page, whatever cards arrive. */
  readonly start?: string;
  /** Pass it as `before` for older cards. */
  readonly next?: string;
}
