import { type Chain, standingOf, usedUnder } from '../../core/index.js';
import {
  type CallRequest,
  type Decimal,
  type Json,
  type Operation,
  type Verdict,
  zero,
} from '../../core/operation/index.js';
import { type Budget, compile, momentBefore, type VerifiedMandate } from '../../core/pure.js';
import type { Home } from '../../services/home/open.js';
import { type Edit, fileForm, type Place, valueAt, withEdits } from './edits.js';
import { loosen } from './loosen.js';
import { loosenCoding, trustDestinations } from './loosen-defences.js';
import { provisional, tryCall } from './trial.js';

/** An edit of a mandate's file. With no value, it removes what is there. */
export interface Change {
  readonly mandate: string;
  readonly path: Place;
  readonly value?: Json;
}

/** The call, and what its receipt says stood against it that a new session with full budgets would not meet. */
export interface Circumstances {
  readonly request: CallRequest;
  /** When the budgets were as the call found them. Without it, they are taken as untouched. */
  readonly time?: number;
  readonly afterUntrusted: boolean;
}

const mostSteps = 24;

async function usageAt(
  home: Home,
  mandate: VerifiedMandate,
  operation: Operation,
  time: number | undefined,
): Promise<(budget: Budget) => Decimal> {
  const usage = new Map<string, Decimal>();
  await home.journal(mandate.name).read(async (view) => {
    if (time === undefined) return;
    for (const budget of compile(mandate).assess(operation).costs.budgets) {
      const usedSince = (since: number): Promise<Decimal> =>
        usedUnder(view, standingOf(view, mandate.name), budget, since);
      usage.set(budget.place, (await usedSince(momentBefore(budget, time))).minus(await usedSince(time)));
    }
  });
  return ({ place }) => usage.get(place) ?? zero;
}

/** The edits for the first thing that stands in the call's way, none if nothing does, or the verdict that no edit lifts. */
async function nextStep(
  home: Home,
  mandate: VerifiedMandate,
  { request, time, afterUntrusted }: Circumstances,
): Promise<Edit[] | Verdict> {
  const { operation, verdict } = await tryCall(home, [mandate], request);
  if (!operation) return verdict;
  const used = await usageAt(home, mandate, operation, time);
  const own = compile(mandate).decide(operation, { now: 0, status: 'active', leaseExpires: Infinity, used });
  if (own.decision !== 'allow') return loosen(mandate, operation, own, used) ?? own;
  if (verdict.decision !== 'allow') return (await loosenCoding(mandate, operation, verdict.rule ?? '')) ?? verdict;
  return (afterUntrusted && trustDestinations(mandate, operation)) || [];
}

/** An argument is read from its whole rule, or the change would drop its tests against records. */
function written(edited: VerifiedMandate, { path, value }: Edit): Json | undefined {
  if (value === undefined) return undefined;
  const [place, rest] = [path.slice(0, 3), path.slice(3)];
  if (place[1] !== 'allow_calls' || rest[0] !== 'args') return fileForm(value, path);
  return valueAt(fileForm(valueAt(edited, place), place), rest) as Json;
}

/** Loosens each mandate of the chain, one objection at a time, until a dry run allows the call. */
export async function smallestChange(
  home: Home,
  chain: Chain,
  circumstances: Circumstances,
): Promise<{ changes: Change[]; blocked?: Verdict }> {
  const changes: Change[] = [];
  for (const issued of chain) {
    let mandate = issued;
    for (let step = 0; step < mostSteps; step++) {
      const next = await nextStep(home, mandate, circumstances);
      if ('decision' in next) return { changes: [], blocked: next };
      if (next.length === 0) break;
      mandate = await provisional(withEdits(mandate, next));
      for (const edit of next) changes.push({ mandate: issued.name, path: edit.path, value: written(mandate, edit) });
    }
    const { verdict } = await tryCall(home, [mandate], circumstances.request);
    if (verdict.decision !== 'allow') return { changes: [], blocked: verdict };
  }
  return { changes };
}
