// What each kind of caller is believed about. An agent credential may be in a hijacked agent's hands, so it is
// believed about the call that it wants to make and about nothing that would loosen the verdict.

import { Failure } from '../../core/operation/index.js';
import type { Outcome, SessionStart } from '../../core/pure.js';
import type { Caller } from './roles.js';

/** Refuses an agent that sent any of these fields. */
export function refuseFromAgent(caller: Caller, fields: Readonly<Record<string, unknown>>): void {
  const claimed = Object.keys(fields).filter((name) => fields[name] !== undefined);
  if (caller.role === 'application' || claimed.length === 0) return;
  throw new Failure(
    'forbidden',
    `An agent credential cannot supply ${claimed.join(', ')}. Leave that out, or give the program that wraps the ` +
      'model a credential with `--role application`.',
  );
}

export function sessionFor(caller: Caller, asked: SessionStart & { readonly id: string }): SessionStart {
  if (caller.role === 'application') return { ...asked, caller: caller.id };
  const { prompt, trusted, parent, requester } = asked;
  refuseFromAgent(caller, { prompt, trusted, parent, requester });
  // Whatever id it asks for, it stays in one session. That is never clean, as an agent need not report what it reads.
  return {
    id: caller.session,
    requester: caller.requester,
    caller: caller.id,
    untrusted: asked.untrusted ?? '',
  };
}

export function outcomeFor(caller: Caller, reported: Outcome): Outcome {
  if (caller.role === 'application') return reported;
  refuseFromAgent(caller, { hand_over: reported.handOver });
  // Its word that nothing left would refund a payment, and a result that it made up could pass for a trusted one.
  // Its word that the call paused would release the call again for nothing.
  const { status, result, callId } = reported;
  return { status: status === 'done' || status === 'unknown' ? status : 'failed', callId, claimed: { status, result } };
}
