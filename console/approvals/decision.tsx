import { useState } from 'react';
import { type ApprovalRequest, type ApprovalStatus, mostUses, type Statement } from '../../src/core/pure.js';
import type { People, Person } from '../../src/doors/server/console/answers.js';
import { grantDefaults, newApproval, newGrant, newRejection } from '../../src/services/approvals/statements.js';
import { spell } from '../../src/services/approvals/view-spelling.js';
import { parseDuration } from '../../src/services/issuing/file/time.js';
import { serverNow } from '../lib/connection.js';
import { passkeysHere } from '../lib/passkey.js';
import { Outcome, Select } from '../parts/basics.js';
import { KeyFileWarning, NoPasskey, SignButton, submit, useSigning } from '../parts/signing.js';

const outcomes: Partial<Record<ApprovalStatus, string>> = {
  approved: 'Approved. The agent can now run it.',
  pending: 'Signed. It needs another approver too.',
  rejected: 'Rejected. It will not run.',
};

interface GrantProps {
  readonly request: ApprovalRequest;
  readonly disabled: boolean;
  onSign(statement: Statement): void;
}

function Grant({ request, disabled, onSign }: GrantProps) {
  const [vary, setVary] = useState<readonly string[]>([]);
  const [uses, setUses] = useState(String(grantDefaults.uses));
  const [lasts, setLasts] = useState('1h');
  const toggle = (name: string): void =>
    setVary(vary.includes(name) ? vary.filter((other) => other !== name) : [...vary, name]);
  const terms = { vary, uses: Number(uses), lasts: parseDuration(lasts) };
  const sound = Number.isInteger(terms.uses) && terms.uses >= 1 && terms.uses <= mostUses;
  return (
    <details>
      <summary>Allow calls like this for a while</summary>
      <div className="stack">
        <fieldset className="row">
          <legend>Arguments that may differ. A number may only get smaller.</legend>
          {Object.keys(request.operation.args).map((name) => (
            <label key={name} className="choice">
              <input type="checkbox" checked={vary.includes(name)} onChange={() => toggle(name)} />
              <code>{spell(JSON.stringify(name))}</code>
            </label>
          ))}
        </fieldset>
        <div className="row">
          Up to
          <input
            type="number"
            aria-label="Number of calls"
            min={1}
            max={mostUses}
            value={uses}
            onChange={({ target }) => setUses(target.value)}
          />
          calls within
          <Select label="How long" options={['15m', '1h', '8h', '24h']} value={lasts} onChange={setLasts} />
          <SignButton disabled={disabled || !sound} onClick={() => onSign(newGrant(request, serverNow(), terms))}>
            Grant
          </SignButton>
        </div>
      </div>
    </details>
  );
}

export function Decision({ request, people }: { request: ApprovalRequest; people: People }) {
  const signing = useSigning();
  const [reason, setReason] = useState('');
  const { id, status, approvals, needed } = request;
  if (status !== 'pending' && status !== 'approved') return <Outcome action={signing} />;

  const signed = approvals
    .filter(({ expires }) => Date.parse(expires) > serverNow())
    .flatMap(({ signatures }) => signatures.map(({ signer }) => signer));
  const yetToSign = people.approvers.filter(({ member }) => !signed.includes(member));
  const cannot = (signers: readonly Person[]): boolean => signing.blocked || passkeysHere(signers).length === 0;
  const decide = (statement: Statement, signers: readonly Person[]): Promise<void> =>
    signing.run(async () => outcomes[(await submit<{ status: ApprovalStatus }>(statement, signers, { id })).status]);

  return (
    <>
      <Outcome action={signing} />
      <div className="row decision">
        {status === 'pending' && (
          <SignButton
            look="primary"
            disabled={cannot(yetToSign)}
            onClick={() => decide(newApproval(request, serverNow()), yetToSign)}
          >
            Approve once
          </SignButton>
        )}
        <SignButton
          look="risky"
          disabled={cannot(people.approvers)}
          onClick={() => decide(newRejection(request, serverNow(), reason), people.approvers)}
        >
          {status === 'pending' ? 'Reject' : 'Withdraw'}
        </SignButton>
        <input
          className="grow"
          aria-label="Reason for rejecting"
          placeholder="Reason for rejecting, which the agent reads"
          maxLength={500}
          value={reason}
          onChange={({ target }) => setReason(target.value)}
        />
      </div>
      {status === 'pending' && (
        <>
          {needed === 1 && (
            <Grant request={request} disabled={cannot(yetToSign)} onSign={(grant) => decide(grant, yetToSign)} />
          )}
          <NoPasskey people={yetToSign} terminal={`mandate approve ${id}`} />
          <KeyFileWarning people={people} list="approvers" />
        </>
      )}
    </>
  );
}
