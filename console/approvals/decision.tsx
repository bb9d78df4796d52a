import { type ReactNode, useRef, useState } from 'react';
import { isOpen, rootName, type Statement } from '../../src/core/pure.js';
import type { Person, RequestAnswer } from '../../src/doors/server/console/answers.js';
import { longestReason, newApproval, newRejection } from '../../src/services/approvals/statements.js';
import { serverNow } from '../lib/connection.js';
import { count, momentOf } from '../lib/format.js';
import { passkeysHere } from '../lib/passkey.js';
import { href } from '../lib/route.js';
import { Facts, Notice } from '../parts/basics.js';
import { KeyFileWarning, NoPasskey, SignButton, submit, useSigning } from '../parts/signing.js';
import { Always, ForAWhile } from './grant.js';

/** All of it is the server's latest word, so nothing here outlives the state that it tells of. */
function Standing({ answer: { request, state } }: { answer: RequestAnswer }) {
  const { status, says, signed, words, uses, until, releases, released } = state;
  const reasons = signed.flatMap(({ name, reason }) => (reason ? [[`Reason of ${name}`, reason]] : []));
  const calls = released.map(({ receipt, summary = 'Its values were erased.' }) => (
    <li key={receipt}>
      <a href={href('timeline', rootName(request.name), receipt)}>
        <code className="clamp">{summary}</code>
      </a>
    </li>
  ));
  return (
    <>
      <div role="status">
        {(status !== 'pending' || signed.length > 0 || state.stopped) && (
          <Notice tone={state.stopped ? 'warn' : status === 'approved' ? 'good' : 'plain'}>{says}</Notice>
        )}
      </div>
      <Facts
        facts={{
          Covers: words && `The agent ${until ? 'may' : 'could'} ${words}.`,
          ...Object.fromEntries(reasons),
          'Uses left': until && (uses === undefined ? 'No limit' : count(uses)),
          Ends: until && momentOf(until),
          Released:
            calls.length > 0 ? (
              <ul>
                {calls}
                {releases > calls.length && (
                  <li>
                    and {count(releases - calls.length)} more: <code>mandate approvals {request.id}</code>
                  </li>
                )}
              </ul>
            ) : undefined,
        }}
      />
    </>
  );
}

interface ReasonProps {
  readonly label: string;
  readonly hint: string;
  readonly value: string;
  readonly required?: boolean;
  readonly children: ReactNode;
  onChange(value: string): void;
  onSubmit(): void;
}

function WithReason({ label, hint, value, required, children, onChange, onSubmit }: ReasonProps) {
  return (
    <form
      className="row"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      {children}
      <input
        className="grow"
        aria-label={label}
        placeholder={hint}
        maxLength={longestReason}
        required={required}
        value={value}
        onChange={({ target }) => onChange(target.value)}
      />
    </form>
  );
}

export function Decision({ answer }: { answer: RequestAnswer }) {
  const signing = useSigning();
  const [why, setWhy] = useState('');
  const [whyNot, setWhyNot] = useState('');
  const standing = useRef<HTMLDivElement>(null);
  const { request, state, people, barred } = answer;
  const { id, needed, needsReason, via } = request;
  const isPending = state.status === 'pending';

  const approvers = people.approvers.filter(({ member }) => !barred.includes(member));
  const signed = approvers.filter(({ member }) => state.signed.some((one) => one.member === member));
  const yetToSign = approvers.filter((person) => !signed.includes(person));
  const cannot = (signers: readonly Person[]): boolean => signing.blocked || passkeysHere(signers).length === 0;
  const decide = (statement: Statement): void => {
    // The button is about to be disabled or to go, and would take the focus with it.
    standing.current?.focus({ preventScroll: true });
    void signing.run(async () => {
      await (statement.type === 'rejection'
        ? submit(statement, approvers, { id })
        : submit(statement, yetToSign, { id }, signed));
      return undefined;
    });
  };
  const granting = {
    request,
    reason: why,
    disabled: cannot(yetToSign) || (!!needsReason && !why.trim()),
    onSign: decide,
  };

  return (
    <>
      <div className="stack standing" ref={standing} tabIndex={-1}>
        <Standing answer={answer} />
        {signing.error && <Notice tone="bad">{signing.error}</Notice>}
      </div>
      {isOpen(state.status) && (
        <div className="stack decision">
          {isPending && (
            <WithReason
              label="Reason for approving"
              hint={`Reason for approving${needsReason ? '' : ' (optional)'}, kept in the log`}
              required={needsReason}
              value={why}
              onChange={setWhy}
              onSubmit={() => decide(newApproval(request, serverNow(), { reason: why }))}
            >
              <SignButton look="primary" disabled={cannot(yetToSign)}>
                Approve once
              </SignButton>
            </WithReason>
          )}
          <WithReason
            label="Reason for rejecting"
            hint="Reason for rejecting, which the agent reads"
            value={whyNot}
            onChange={setWhyNot}
            onSubmit={() => decide(newRejection(request, serverNow(), whyNot))}
          >
            <SignButton look="risky" disabled={cannot(approvers)}>
              {isPending || via ? 'Reject' : 'Withdraw'}
            </SignButton>
          </WithReason>
        </div>
      )}
      {isPending && (
        <>
          <Always {...granting} />
          {needed === 1 && <ForAWhile {...granting} />}
          <NoPasskey people={yetToSign} terminal={`mandate approve ${id}`} />
          <KeyFileWarning people={people} list="approvers" />
        </>
      )}
    </>
  );
}
