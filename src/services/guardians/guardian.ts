import { setTimeout as sleep } from 'node:timers/promises';
import { newLease } from '../../core/index.js';
import { InputError, messageOf } from '../../core/operation/index.js';
import { type Signer, type Statement, signStatement, timestamp, type VerifiedMandate } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import { ForkFound, follow, type Watch } from './follow.js';

export interface Ward extends Watch {
  submit(lease: Statement): Promise<unknown>;
  /** Keeps the mandate's smart account leased too, and resolves to when that lease ends. */
  leaseAccount?(mandate: VerifiedMandate): Promise<number>;
}

export type AccountLease = { readonly until: string } | { readonly problem: string };

export type Beat =
  | { readonly event: 'renewed'; readonly until: string; readonly size: number; readonly account?: AccountLease }
  /** `final`: nothing short of a person's action can change the answer. */
  | { readonly event: 'withheld'; readonly reason: string; readonly final?: true };

export interface Guardian {
  /** Renews once, if it should. It rejects only when this key could never renew this mandate. */
  beat(): Promise<Beat>;
  /** Beats three times a heartbeat, so that one lost renewal stops nothing, until a final beat or the signal. */
  run(signal: AbortSignal): AsyncGenerator<Beat>;
}

const longestPause = 60_000;

export function openGuardian(home: Home, signer: Signer, ward: Ward): Guardian {
  const look = follow(home, signer.did, ward);
  let pause = 1000;

  async function renew(): Promise<Beat> {
    const { root, mandate, status, head } = await look();
    const { name, heartbeat, guardians } = mandate;
    if (heartbeat === undefined) throw new InputError(`${name} has no heartbeat, so there is nothing to renew.`);
    if (!guardians.members.includes(signer.did)) {
      throw new InputError(`${signer.did} is not a guardian of ${name}. Choose another key with --as.`);
    }
    pause = heartbeat / 3;
    const now = home.clock();
    // An old "all is well", played again by whoever sits in between, must not keep the agent alive.
    if (now >= Date.parse(status.expires)) return { event: 'withheld', reason: "The notary's word has expired." };
    const { state } = status.subject;
    // A tripped breaker is a freeze.
    if (state !== 'live' && state !== 'suspended') {
      return { event: 'withheld', reason: `The mandate is ${state}.`, ...(state === 'revoked' && { final: true }) };
    }
    const lease = await signStatement(newLease(mandate, now), signer);
    await ward.submit(lease);
    const account = await ward.leaseAccount?.(root).then(
      (until) => ({ until: timestamp(until) }),
      (error) => ({ problem: messageOf(error) }),
    );
    return { event: 'renewed', until: lease.expires, size: head.size, ...(account && { account }) };
  }

  async function beat(): Promise<Beat> {
    try {
      return await renew();
    } catch (error) {
      if (error instanceof InputError) throw error;
      return { event: 'withheld', reason: messageOf(error), ...(error instanceof ForkFound && { final: true }) };
    }
  }

  async function* run(signal: AbortSignal): AsyncGenerator<Beat> {
    while (!signal.aborted) {
      const outcome = await beat();
      yield outcome;
      if ('final' in outcome) return;
      const wait = Math.min(pause, outcome.event === 'renewed' ? longestPause : 5000);
      // It rejects only when the signal ends the wait.
      await sleep(wait, undefined, { signal }).catch(() => undefined);
    }
  }

  return { beat, run };
}
