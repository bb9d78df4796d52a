import type { Session } from '../../core/call/api.js';
import { verdictFor } from '../../core/call/call.js';
import type { Home } from '../../core/journal/home.js';
import type { View } from '../../core/journal/view.js';
import { Refusal } from '../../core/operation/errors.js';
import type { Verdict } from '../../core/operation/verdict.js';
import { type Chain, chainOf, leafOf, stoppage } from '../../core/standing/chain.js';
import type { Resolver } from './addresses.js';

/** On whose behalf something is fetched, unpacked or run. */
export interface Actor {
  readonly home: Home;
  /** The mandate's name. */
  readonly mandate: string;
}

export interface Fetcher extends Actor {
  /** A session of a guard for the same mandate. */
  readonly session: Session;
  /** The `server` that the mandate's rules see. */
  readonly server?: string;
  /** Replaces the system's DNS. Its answers are checked like any others. */
  readonly resolve?: Resolver;
}

export interface Exit {
  readonly layer: 'transport' | 'content' | 'runtime';
  readonly event: 'hop' | 'body' | 'unpack' | 'start' | 'connect' | 'pause' | 'resume' | 'end';
  /** The receipt that this one follows from. */
  readonly after?: number;
}

export const passed: Verdict = { decision: 'allow', code: 'allowed', reason: 'Within the mandate.' };

export interface Terms {
  readonly chain: Chain;
  /** The refusal that applies while any mandate of the chain is not live. */
  readonly stopped: Verdict | undefined;
}

async function termsOf(view: View, name: string): Promise<Terms> {
  const chain = await chainOf(view, name);
  return { chain, stopped: stoppage(view, chain) };
}

export function readTerms({ home, mandate }: Actor): Promise<Terms> {
  return home.journal(mandate).read((view) => termsOf(view, mandate));
}

/** A layer is off only when every mandate up the chain says so. */
export async function layerIsOn(actor: Actor, layer: Exit['layer']): Promise<boolean> {
  return (await readTerms(actor)).chain.some(({ layers_off }) => !layers_off?.includes(layer));
}

type Judge = (terms: Terms) => Verdict;

/** Judges under the write lock, and resolves once the receipt is durable. */
export function recordExit(
  actor: Actor,
  { layer, event, after }: Exit,
  detail: object,
  judge: Judge,
): Promise<Verdict> {
  return actor.home.journal(actor.mandate).write(async (draft) => {
    const terms = await termsOf(draft, actor.mandate);
    const verdict = judge(terms);
    const { decision, code, reason } = verdict;
    const fields = { kind: 'exit', layer, event, decision, code, ...(after === undefined ? {} : { cites: [after] }) };
    const receipt = draft.append({ mandate: leafOf(terms.chain).id, ...fields }, { ...detail, reason });
    return { ...verdict, layer, receipt };
  });
}

/** Like `recordExit`, but a mandate that is not live or a store that fails refuses, and anything but an allow rejects. */
export async function passExit(
  actor: Actor,
  exit: Exit,
  detail: object,
  judge: (chain: Chain) => Verdict,
): Promise<number | undefined> {
  const verdict = await recordExit(actor, exit, detail, ({ chain, stopped }) => stopped ?? judge(chain)).catch(
    verdictFor,
  );
  if (verdict.decision !== 'allow') throw new Refusal(verdict);
  return verdict.receipt;
}
