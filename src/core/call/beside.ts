// Decisions that are made beside a call: on the way out of a released one, or by an account on a chain.

import type { Home } from '../journal/home.js';
import { table } from '../journal/table.js';
import type { Operation } from '../operation/operation.js';
import { stricter, type Verdict } from '../operation/verdict.js';
import { isStrike } from '../policy/breaker.js';
import { strike } from '../standing/breaker.js';
import { type Chain, chainOf, leafOf, standingOf, stoppage } from '../standing/chain.js';
import { recordDecision } from './admit.js';
import type { GuardState } from './session.js';

export interface Exit {
  readonly layer: 'transport' | 'content' | 'runtime';
  readonly event: 'hop' | 'body' | 'unpack' | 'start' | 'connect' | 'pause' | 'resume' | 'end';
  /** The receipt that this one follows from. */
  readonly after?: number;
}

/** Like a defence, `objection` can only refuse. A mandate that is not live lets nothing through but a command's end. */
export function decideExit(
  { home, mandate }: { readonly home: Home; readonly mandate: string },
  { layer, event, after }: Exit,
  detail: object,
  objection?: (chain: Chain) => Verdict | undefined,
): Promise<Verdict> {
  return home.journal(mandate).write(async (draft) => {
    const chain = await chainOf(draft, mandate);
    const passed: Verdict = { decision: 'allow', code: 'allowed', reason: 'Within the mandate.' };
    const verdict = (event === 'end' ? undefined : stoppage(draft, chain)) ?? stricter(passed, objection?.(chain));
    const { decision, code, reason } = verdict;
    const fields = { kind: 'exit', layer, event, decision, code, cites: after === undefined ? undefined : [after] };
    return {
      ...verdict,
      layer,
      receipt: draft.append({ mandate: leafOf(chain).id, ...fields }, { ...detail, reason }),
    };
  });
}

const attempts = table<{ receipt: number }>({ name: 'chain-attempt', retention: 'for ever' });

/** Gives an attempt that the account refused one receipt and one strike, however often it is seen. */
export async function countAttempt(
  guard: GuardState,
  id: string,
  operation: Operation,
  verdict: Verdict,
): Promise<{ receipt: number; stopped: boolean } | undefined> {
  const { home, name } = guard;
  if (!isStrike(verdict)) return undefined;
  const counted = await home.journal(name).write(async (draft) => {
    if (await draft.get(attempts, id)) return undefined;
    const chain = await chainOf(draft, name);
    const { receipt } = recordDecision(draft, chain[0].id, verdict, { session: 'chain', operation });
    draft.put(attempts, id, { receipt });
    const notices = await strike(draft, chain, { receipt, operation });
    return { chain, notices, receipt, stopped: standingOf(draft, name).status !== 'active' };
  });
  if (counted) guard.decided(counted.chain, counted.notices);
  return counted;
}
