import type { Write } from '../journal/table.js';
import type { View } from '../journal/view.js';
import type { VerifiedMandate } from '../mandate/mandate.js';
import type { EffectKind } from '../operation/effect.js';
import type { Json, JsonObject } from '../operation/json.js';
import type { CallRequest, Operation } from '../operation/operation.js';
import type { Ground, Verdict } from '../operation/verdict.js';
import type { Chain } from '../standing/chain.js';
import type { Outcome, SessionStart } from './api.js';
import type { Debit } from './ledger.js';

export interface Scope {
  readonly home: { readonly path: string };
  readonly chain: Chain;
  /** A defence is run once for each mandate of the chain that it applies to. */
  readonly mandate: VerifiedMandate;
  readonly session: string;
  /** False in a dry run. */
  readonly mayRelease?: boolean;
}

/** What a defence may use outside the write lock. */
export interface Outside {
  /** Reads tables of this log, or of another. The task may come to run under the lock, so it does nothing else. */
  read<Result>(task: (view: View) => Result | Promise<Result>, log?: string): Promise<Result>;
  logs(prefix: string): Promise<string[]>;
  /** The milliseconds that are left. Once none are it throws, so work that never yields calls it as it goes. */
  timeLeft(): number;
}

/** An event with what the defence found in it, as plain data. */
export type Observed<Event, Found> = Event & { readonly found: Found };

/** Thrown by `load` when the tables have changed so that what was observed is not enough. All four steps start again. */
export class Stale extends Error {}

/** The four steps, each of which may be left out. An error in any, like a passed deadline, is a deny. */
export interface Steps<Event, Found = unknown, State = unknown, Judgement = never> {
  /** Reads files and runs parsers, outside the write lock and under a deadline. */
  observe?(event: Event, scope: Scope, outside: Outside): Promise<Observation<Found>> | Observation<Found>;
  /** Reads the defence's tables under the lock, and nothing else. */
  load?(event: Observed<Event, Found>, scope: Scope, view: View): Promise<State>;
  /** Pure. Dry runs stop here. */
  judge?(event: Observed<Event, Found>, state: State, scope: Scope): Judgement | undefined;
  /** The hash of a snapshot from before a call, for the receipt that releases it. No approval is bound to it. */
  snapshot?(event: Observed<Event, Found>): string | undefined;
  /** Pure. Of a call that asks: its grounds, with `wholeCall` taken apart. None, if no yes to it may be remembered. */
  narrow?(event: Observed<Event, Found>, grounds: readonly Ground[], scope: Scope): readonly Ground[];
  /** Of a call that is refused or held: values for its receipt. The agent never gets them. */
  explain?(event: Observed<Event, Found>, verdict: Verdict, scope: Scope, view: View): Promise<object | undefined>;
  /** Of a call: what terms that are only observed would have decided. It goes on the receipt, and decides nothing. */
  would?(state: State): Verdict | undefined;
  /** Of a call that is released: the receipts that it rests on, and what it is charged beside the mandate's budgets. */
  basis?(event: Observed<Event, Found>, state: State): { cites: readonly number[]; debits: readonly Debit[] };
  /** Of an outcome: the fields of the result that stay with its receipt. */
  kept?(event: Observed<Event, Found>): JsonObject | undefined;
  /** The writes, which the core commits with the receipt whose index is given. A call records only its release. */
  record?(event: Observed<Event, Found>, state: State, scope: Scope, receipt: number): readonly Write[];
}

export interface Observation<Found> {
  /** For the defence's later steps. It is worked out anew at each attempt, and is neither digested nor stored. */
  readonly found: Found;
  /** Of a call: what an approval is bound to. It joins `context.layers[name]`, and the files join as hashes. */
  readonly context?: Json;
  readonly files?: readonly string[];
  readonly effect?: EffectKind;
}

/** A session was opened, or opened again with a further prompt. */
export interface Opening extends SessionStart {
  /** A host's word that the agent has forgotten all that it read, or goes on from a conversation that began earlier. */
  readonly conversation?: 'cleared' | 'resumed';
}

export interface Ending {
  readonly operation: Operation;
  /** The receipt that released the call or, of one that was not released, the receipt that refused it, if any. */
  readonly receipt?: number;
  readonly outcome: Outcome;
}

export interface SettledCall extends Ending {
  readonly receipt: number;
}

/** A check beside the mandate's own rules. It can object, and never allow. */
export interface Defence {
  readonly name: string;
  /** A call that a second door takes over was judged at the first. Set this to judge and record it again. */
  readonly atEveryDoor?: boolean;
  appliesTo(mandate: VerifiedMandate): boolean;
  /** Whether it has any use for the outcome of this call. Without this, it has for every one. */
  awaits?(operation: Operation, mandate: VerifiedMandate): boolean;
  /** Rewrites a request before anything observes it. */
  prepare?(request: CallRequest, scope: Scope, outside: Outside): Promise<CallRequest> | CallRequest;
  /** Takes out of a result what nothing may observe or keep. */
  withhold?(result: unknown, scope: Scope): unknown;
  readonly opening?: Steps<Opening>;
  readonly call?: Steps<Operation, unknown, unknown, Verdict>;
  /** Its judgement replaces the result that the agent will read. */
  readonly outcome?: Steps<SettledCall, unknown, unknown, { readonly result: unknown }>;
  /** A call ran although the guard never released it. Its operation is the request as the door gave it. */
  readonly unreleased?: Steps<Ending>;
}

/** What an erasure reaches. Whatever a defence erases, none of its verdicts may become looser. */
export interface Erasing {
  covers(receipt: number | undefined): boolean;
  /** Everything up to this time, when the erasure goes by age. */
  readonly before?: number;
  /** The sessions of the erased receipts. */
  readonly sessions: ReadonlySet<string>;
}
