import type { Breaker } from '../mandate/mandate.js';
import type { Code, Verdict } from '../operation/verdict.js';

export interface Strike {
  readonly time: number;
  readonly receipt: number;
}

const outOfScope: ReadonlySet<Code> = new Set([
  'not_in_scope',
  'argument_refused',
  'over_cap',
  'record_mismatch',
  'guard_protected',
  'secret_in_arguments',
  'off_plan',
]);

/** Asks, a lapsed lease and our own failures say nothing of the agent, and neither does calling a little too fast. */
export function isStrike({ decision, code, rule }: Verdict): boolean {
  return (
    decision === 'deny' && (outOfScope.has(code) || (code === 'over_rate_limit' && rule?.startsWith('spend') === true))
  );
}

/** The strikes that are still within the window once this one is added, and whether they trip the breaker. */
export function addStrike(
  { denials = Infinity, within }: Breaker,
  earlier: readonly Strike[],
  strike: Strike,
): { strikes: Strike[]; tripped: boolean } {
  const strikes = [...earlier.filter(({ time }) => time > strike.time - within), strike];
  return { strikes, tripped: strikes.length >= denials };
}
