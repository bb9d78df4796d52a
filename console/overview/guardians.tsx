import { useState } from 'react';
import type { StateAction, Tally } from '../../src/core/index.js';
import { newLease, newVote } from '../../src/core/pure.js';
import type { MandateAnswer, Person } from '../../src/doors/server/console/answers.js';
import type { AccountReport } from '../../src/services/guardians/account.js';
import { serverNow } from '../lib/connection.js';
import { passkeysHere } from '../lib/passkey.js';
import { Notice, Outcome } from '../parts/basics.js';
import { NoPasskey, SignButton, submit, useSigning } from '../parts/signing.js';

const outcomes = { freeze: 'Frozen.', unfreeze: 'Unfrozen.', revoke: 'Revoked.' };

type Answer = { readonly account?: AccountReport };

/** An account that did not follow the guard makes the whole a failure. */
function said(outcome: string, account: AccountReport | undefined): string {
  if (account?.todo) throw new Error(`At the guard: ${outcome} ${account.todo}`);
  return outcome;
}

function Progress({ tally: { action, voters, quorum }, guardians }: { tally: Tally; guardians: readonly Person[] }) {
  const names = guardians.filter(({ member }) => voters.includes(member)).map(({ name }) => name);
  return (
    <div className="quorum">
      <progress aria-label={`Votes to ${action}`} value={voters.length} max={quorum} />
      <span>
        <strong>
          {voters.length} of {quorum}
        </strong>{' '}
        votes to {action}: {names.join(', ')}
      </span>
    </div>
  );
}

/** Renew, freeze, unfreeze and revoke, each signed by a guardian's passkey. */
export function GuardianActions({ mandate: { status, people, frozen } }: { mandate: MandateAnswer }) {
  const signing = useSigning();
  const [confirming, setConfirming] = useState(false);
  const [lacking, setLacking] = useState<{ verb: string; signers: readonly Person[] }>();
  const { name, id, state, votes, heartbeat_ms: heartbeat, guardians } = status;
  const stillLive = status.account?.still_live && (
    <Notice tone="warn">
      <p>
        The guard is stopped, but the account is still live: whoever has the session key can pay. Guardians must run{' '}
        <code>mandate chain freeze {name}</code>.
      </p>
    </Notice>
  );
  if (state === 'revoked') return stillLive || null;

  const yetToVote = (action: StateAction): Person[] =>
    people.guardians.filter(
      ({ member }) => !votes.some((tally) => tally.action === action && tally.voters.includes(member)),
    );
  // In an emergency a dead button says nothing. This one says what to type.
  const attempt = (verb: string, signers: readonly Person[], task: () => Promise<string | undefined>): void => {
    const possible = passkeysHere(signers).length > 0;
    setConfirming(false);
    setLacking(possible ? undefined : { verb, signers });
    if (possible) void signing.run(task);
  };
  const vote = (action: StateAction): void =>
    attempt(action, yetToVote(action), async () => {
      const { met, account } = await submit<Tally & Answer>(
        newVote(status, { action }, serverNow()),
        yetToVote(action),
        { name },
        people.guardians.filter((guardian) => !yetToVote(action).includes(guardian)),
      );
      return met ? said(outcomes[action], account) : undefined;
    });
  const renew = (): void =>
    attempt('renew', people.guardians, async () => {
      const { account } = await submit<Answer>(newLease({ id, name, heartbeat }, serverNow()), people.guardians, {
        name,
      });
      return said('Renewed.', account);
    });
  const disabled = signing.blocked;
  // Someone else may have undone it since.
  const told = signing.done ?? signing.error ?? '';
  const isOutdated =
    told.includes(frozen ? outcomes.unfreeze : outcomes.freeze) || (told.includes('Renewed.') && state !== 'live');

  return (
    <footer className="stack">
      <div className="row">
        <div className="grow stack tight">
          {votes.length === 0 && (
            <span className="soft">
              {guardians.members.length > 1
                ? `${guardians.quorum} of ${guardians.members.length} guardians must agree`
                : 'One guardian decides'}
            </span>
          )}
          {votes.map((tally) => (
            <Progress key={tally.action} tally={tally} guardians={people.guardians} />
          ))}
        </div>
        {heartbeat !== undefined && (state === 'live' || state === 'suspended') && (
          <SignButton disabled={disabled} onClick={renew}>
            Renew
          </SignButton>
        )}
        <SignButton disabled={disabled} onClick={() => vote(frozen ? 'unfreeze' : 'freeze')}>
          {frozen ? 'Unfreeze' : 'Freeze'}
        </SignButton>
        <button type="button" className="risky" disabled={disabled} onClick={() => setConfirming(!confirming)}>
          Revoke…
        </button>
      </div>
      {stillLive}
      {confirming && (
        <Notice tone="warn">
          <p>Revoking is final: the agent key of {name} can never act again. A freeze can be undone.</p>
          <div className="row">
            <SignButton look="danger" disabled={disabled} onClick={() => vote('revoke')}>
              Vote to revoke
            </SignButton>
            <button type="button" onClick={() => setConfirming(false)}>
              Cancel
            </button>
          </div>
        </Notice>
      )}
      {lacking && <NoPasskey people={lacking.signers} terminal={`mandate ${lacking.verb} ${name}`} />}
      {!isOutdated && <Outcome action={signing} />}
    </footer>
  );
}
