import { type Chain, chainOf, decideExit, type Exit, stoppage } from '../../core/index.js';
import { Refusal, type Verdict } from '../../core/operation/index.js';
import { type Session, verdictFor } from '../../core/pure.js';
import type { Home } from '../home/open.js';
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

export interface Terms {
  readonly chain: Chain;
  /** The refusal that applies while any mandate of the chain is not live. */
  readonly stopped: Verdict | undefined;
}

export function readTerms({ home, mandate }: Actor): Promise<Terms> {
  return home.journal(mandate).read(async (view) => {
    const chain = await chainOf(view, mandate);
    return { chain, stopped: stoppage(view, chain) };
  });
}

/** A defence is off only when every mandate up the chain says so. */
export async function defenceIsOn(actor: Actor, defence: Exit['layer']): Promise<boolean> {
  return (await readTerms(actor)).chain.some(({ layers_off }) => !layers_off?.includes(defence));
}

/** Resolves to the receipt of an exit that is allowed. A store that fails refuses, and a refusal rejects. */
export async function passExit(...exit: Parameters<typeof decideExit>): Promise<number | undefined> {
  const verdict = await decideExit(...exit).catch(verdictFor);
  if (verdict.decision !== 'allow') throw new Refusal(verdict);
  return verdict.receipt;
}
