import type { Home } from '../journal/home.js';
import type { Draft, View } from '../journal/view.js';
import type { VerifiedMandate } from '../mandate/mandate.js';
import type { Json } from '../operation/json.js';
import type { CallRequest, Operation } from '../operation/operation.js';
import type { Verdict } from '../operation/verdict.js';
import type { Chain } from '../standing/chain.js';
import type { Outcome, SessionStart } from './api.js';

export interface CallScope {
  readonly home: Home;
  /** The mandate in use. A layer is run once for each mandate of a delegation chain that it applies to. */
  readonly mandate: VerifiedMandate;
  readonly session: string;
}

/**
 * A defence beside the mandate's own rules. A layer loads what it needs and leaves the judgement to a pure
 * function. It can object, and never allow; an error in it is a deny. Steps that get a `Draft` hold the log's write
 * lock, so they must be quick and must not wait for another write.
 */
export interface Layer {
  readonly name: string;
  /** A call that a second door takes over was judged at the first. Set this to review and release it again. */
  readonly atEveryDoor?: boolean;
  appliesTo(mandate: VerifiedMandate, home: Home): boolean;
  /** A session was opened, or opened again with a further prompt. */
  opened?(start: SessionStart, scope: CallScope, draft: Draft): Promise<void>;
  /** Rewrites the request before it is resolved. */
  prepare?(request: CallRequest, scope: CallScope, view: View): Promise<CallRequest>;
  /** I/O whose findings join the operation: `context` under `context.layers[name]`, `files` as hashes. */
  resolve?(operation: Operation, scope: CallScope): Promise<{ context?: Json; files?: readonly string[] } | undefined>;
  /** An ask or a deny, or undefined for no objection. Dry runs call it too. */
  review?(operation: Operation, scope: CallScope, view: View): Promise<Verdict | undefined>;
  /** In the commit that releases the operation. */
  released?(release: ReleasedCall, scope: CallScope, draft: Draft): Promise<void>;
  /** In the commit that records the outcome. A returned `result` replaces what the agent will read. */
  settled?(call: SettledCall, scope: CallScope, draft: Draft): Promise<{ result: unknown } | undefined>;
}

/** What an erasure reaches. Whatever a layer erases, none of its verdicts may become looser. */
export interface Erasing {
  covers(receipt: number | undefined): boolean;
  /** Everything up to this time, when the erasure goes by age. */
  readonly before?: number;
  /** The sessions of the erased receipts. */
  readonly sessions: ReadonlySet<string>;
}

export interface ActiveLayer {
  readonly layer: Layer;
  readonly scope: CallScope;
}

/** Each layer, once for each mandate of the chain that it applies to. */
export function layersFor(
  { home, layers }: { home: Home; layers: readonly Layer[] },
  chain: Chain,
  session: string,
): ActiveLayer[] {
  return layers.flatMap((layer) =>
    chain
      .filter((mandate) => layer.appliesTo(mandate, home))
      .map((mandate) => ({ layer, scope: { home, mandate, session } })),
  );
}

export interface ReleasedCall {
  readonly operation: Operation;
  /** The index of the receipt that released it. */
  readonly receipt: number;
  /** Whether a person approved it. */
  readonly approved: boolean;
}

export interface SettledCall extends ReleasedCall {
  readonly outcome: Outcome;
}
