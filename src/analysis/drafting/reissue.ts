import { mandateOf } from '../../core/index.js';
import {
  type CallRequest,
  type Decimal,
  type Decision,
  exactEncoding,
  type JsonObject,
  type Verdict,
  zero,
} from '../../core/operation/index.js';
import {
  type Budget,
  type Charge,
  compile,
  type Mandate,
  momentBefore,
  spendMeter,
  timestamp,
  type VerifiedMandate,
} from '../../core/pure.js';
import type { Home } from '../../services/home/open.js';
import type { ParsedMandate } from '../../services/issuing/parse.js';
import { recount } from '../../services/issuing/recount.js';
import { whatBecameWider } from '../../services/worst-case/wider.js';
import type { Widened } from '../../services/worst-case/wider-calls.js';
import { type PastCall, pastCalls } from './history.js';
import { provisional, tryCall } from './trial.js';

export interface ChangedCall {
  readonly receipt: number;
  readonly tool: string;
  readonly args: JsonObject;
  readonly was: Decision;
  readonly now: Decision;
  readonly reason: string;
}

export interface ReissuePreview {
  readonly wider: readonly Widened[];
  /** Limits that must count earlier calls whose amount or holder is not on record, and until when. */
  readonly guessed: readonly { readonly rule: string; readonly calls: number; readonly until: string }[];
  readonly past: {
    readonly compared: number;
    /** Calls whose values are no longer kept. */
    readonly erased: number;
    readonly changed: readonly ChangedCall[];
    /** What the sessions had read is not kept, so a change to provenance cannot be replayed. */
    readonly provenance_changed: boolean;
    /** Nor are results, so rules over records are taken to hold. */
    readonly records_changed?: true;
  };
}

/** The budgets as they would have stood under one mandate. Calls must come oldest first. */
class ReplayedLedger {
  private readonly rows = new Map<string, { time: number; total: Decimal }[]>();

  private rowsOf({ meter, by }: Charge): { time: number; total: Decimal }[] {
    const key = JSON.stringify([meter, by]);
    const rows = this.rows.get(key) ?? [];
    this.rows.set(key, rows);
    return rows;
  }

  used(budget: Budget, now: number): Decimal {
    const { rates, ...own } = budget;
    const parts = Object.entries(rates ?? {}).map(([asset, rate]) =>
      this.used({ ...own, meter: spendMeter(asset) }, now).times(rate),
    );
    if (rates) return parts.reduce((sum, part) => sum.plus(part));
    const rows = this.rowsOf(budget);
    return (rows.at(-1)?.total ?? zero).minus(
      rows.findLast(({ time }) => time <= momentBefore(budget, now))?.total ?? zero,
    );
  }

  charge(charge: Charge, time: number): void {
    const rows = this.rowsOf(charge);
    rows.push({ time, total: charge.amount.plus(rows.at(-1)?.total ?? zero) });
  }
}

function replayer(home: Home, mandate: VerifiedMandate): (call: PastCall, request: CallRequest) => Promise<Verdict> {
  const ledger = new ReplayedLedger();
  const policy = compile(mandate);
  return async ({ body }, request) => {
    const { operation, verdict } = await tryCall(home, [mandate], request);
    if (!operation || verdict.decision === 'deny') return verdict;
    const time = Date.parse(body.time);
    const ruling = policy.assess(operation);
    const used = (budget: Budget): Decimal => ledger.used(budget, time);
    const budgeted = policy.conclude(
      { ...ruling, verdict },
      { now: 0, status: 'active', leaseExpires: Infinity, used },
    );
    // A call that asks is taken to be approved if it did run. One that was held and never ran has cost nothing.
    const runs =
      body.decision === 'allow'
        ? budgeted.decision !== 'deny'
        : body.decision === 'deny' && budgeted.decision === 'allow';
    if (runs) for (const charge of ruling.costs.charges) ledger.charge(charge, time);
    return budgeted;
  };
}

const provenanceOf = ({ provenance, tools, trusted_values, plan }: Mandate): string =>
  provenance === 'off' ? '' : exactEncoding([provenance, tools, trusted_values, plan]);

const recordsOf = ({ scope }: Mandate): string =>
  exactEncoding(
    scope.allow_calls
      .filter(({ records }) => records)
      .map(({ tool, records, approval }) => [tool, records, records?.approval && approval]),
  );

/** Both mandates judge each call afresh, so that a freeze or an approval at the time does not pass for a change. */
async function comparePast(
  home: Home,
  before: VerifiedMandate,
  after: VerifiedMandate,
  most: number,
): Promise<ReissuePreview['past']> {
  const calls: PastCall[] = [];
  if (most > 0) for await (const call of pastCalls(home, before.name)) if (calls.push(call) === most) break;
  const [old, next] = [replayer(home, before), replayer(home, after)];
  const changed: ChangedCall[] = [];
  for (const call of calls.reverse()) {
    const { request, body } = call;
    if (!request) continue;
    const [{ decision: was }, { decision: now, reason }] = [await old(call, request), await next(call, request)];
    if (was !== now)
      changed.push({ receipt: body.index, tool: request.tool, args: request.args as JsonObject, was, now, reason });
  }
  const compared = calls.filter(({ request }) => request).length;
  return {
    compared,
    erased: calls.length - compared,
    changed,
    provenance_changed: provenanceOf(before) !== provenanceOf(after),
    ...(recordsOf(before) !== recordsOf(after) && { records_changed: true }),
  };
}

async function guessesFor(home: Home, before: VerifiedMandate, after: Mandate): Promise<ReissuePreview['guessed']> {
  const { shares } = await home.journal(before.name).read((view) => recount(view, after, before));
  const guesses = new Map<string, ReissuePreview['guessed'][number]>();
  for (const { limit, time } of shares.filter(({ isGuess }) => isGuess)) {
    const calls = (guesses.get(limit.place)?.calls ?? 0) + 1;
    guesses.set(limit.place, { rule: limit.place, calls, until: timestamp(time + limit.per) });
  }
  return [...guesses.values()];
}

/** What issuing the file would change, over the latest `past` calls. */
export async function previewReissue(home: Home, { terms }: ParsedMandate, past: number): Promise<ReissuePreview> {
  const before = await mandateOf(home, terms.name);
  const { format, log, predecessor, issued_at, policy_hash, agent, principal, notary } = before;
  const defaults = { guardians: { quorum: 1, members: [principal] }, approvers: [principal] };
  const after = await provisional({
    agent,
    principal,
    ...defaults,
    ...terms,
    format,
    log,
    predecessor,
    issued_at,
    policy_hash,
    notary,
  });
  return {
    wider: await whatBecameWider(before, after, home.clock()),
    guessed: await guessesFor(home, before, after),
    past: await comparePast(home, before, after, past),
  };
}
