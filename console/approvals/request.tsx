import { X } from 'lucide-react';
import { useEffect, useMemo, useRef, useState } from 'react';
import { digestOperation, visible } from '../../src/core/operation/index.js';
import { type ApprovalStatus, rootName } from '../../src/core/pure.js';
import type { RequestAnswer } from '../../src/doors/server/console/answers.js';
import { type RequestView, viewRequest } from '../../src/services/approvals/view.js';
import { capital } from '../lib/format.js';
import { useLoad } from '../lib/load.js';
import { href } from '../lib/route.js';
import { Badge, Facts, Notice, type Tone } from '../parts/basics.js';
import { Await, Countdown, useStale } from '../parts/live.js';
import { OperationBody, Sections } from '../parts/values.js';
import { Decision } from './decision.js';

const tones: Record<ApprovalStatus, Tone> = {
  pending: 'warn',
  approved: 'good',
  used: 'good',
  rejected: 'bad',
  expired: 'plain',
};

const undoTones = { yes: 'good', no: 'bad', unknown: 'plain' };

function Difference({ difference: { from, changes } }: Required<Pick<RequestView, 'difference'>>) {
  return (
    <section className="stack tight">
      <h3>
        Changed since <a href={href('approvals', from)}>request {from}</a>
      </h3>
      <div className="difference">
        {changes.map(({ section, label, before, after }) => (
          <div key={`${section}\n${label}`}>
            <p>{label ? `${section}, ${label}` : section}</p>
            {before && <del className="bad">{before.join('\n')}</del>}
            {after && <ins className="good">{after.join('\n')}</ins>}
          </div>
        ))}
      </div>
    </section>
  );
}

function Shown({ answer }: { answer: RequestAnswer }) {
  const { request, previous, successor } = answer;
  const view = useMemo(() => viewRequest(request, previous), [request, previous]);
  // The digest is this browser's own, of what it draws, and is held from the moment that the page opened.
  const digest = useMemo(() => digestOperation(request.operation), [request]);
  const [opened] = useState(digest);
  const intact = request.status !== 'pending' || (digest === opened && digest === request.digest);
  const stale = useStale();
  const { operation } = view;
  return (
    <>
      <section className="stack tight" aria-label="What will happen">
        <h3 className="what">{operation.title}</h3>
        <p className={`undoing ${undoTones[operation.undoing.answer]}`}>
          {stale ? <Badge>Was {view.status}</Badge> : <Badge tone={tones[view.status]}>{capital(view.status)}</Badge>}{' '}
          {operation.undoing.words}
        </p>
        <OperationBody view={operation} />
      </section>
      <section className="stack tight">
        <h3>Asked because</h3>
        <ul className="reasons">
          {[...new Set(view.reasons)].map((reason) => (
            <li key={reason}>{reason}</li>
          ))}
        </ul>
        <a className="more" href={href('timeline', rootName(request.name), request.receipt)}>
          See what led to it
        </a>
      </section>
      {view.difference && <Difference difference={view.difference} />}
      {view.quotation && (
        <section className="stack tight">
          <h3>The agent says (unchecked, and not part of what you approve)</h3>
          <blockquote>{view.quotation.join('\n')}</blockquote>
        </section>
      )}
      <Facts
        facts={{
          Mandate: <a href={href('mandates', request.name)}>{view.mandate}</a>,
          Signatures: request.grant ? 'A grant' : `${view.signed} of ${view.needed}`,
          Expires: view.status === 'pending' ? <Countdown until={view.expires} /> : undefined,
          Rejected: request.rejection && (visible(request.rejection.reason) || 'No reason was given.'),
        }}
      />
      {successor && (
        <Notice tone="warn">
          The agent has since asked for something else, in{' '}
          <a href={href('approvals', successor)}>request {successor}</a>. Approving this one does not approve that.
        </Notice>
      )}
      {intact ? (
        <Decision answer={answer} />
      ) : (
        <Notice tone="bad">This is not the operation that the request was made for, so it cannot be signed.</Notice>
      )}
      {/* Where a tool's definition is what changed, it is what the approver must read. */}
      <details open={request.code === 'tool_changed'}>
        <summary>Identifiers and findings</summary>
        <div className="stack">
          <Sections sections={operation.details} />
          <Facts
            facts={{
              Requester: view.requester,
              Digest: <code>{request.status === 'pending' ? digest : request.digest}</code>,
            }}
          />
        </div>
      </details>
    </>
  );
}

export function Request({ id }: { id: string }) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  return (
    <section className="card padded stack" aria-label="Request">
      <header className="row nowrap">
        <h2 className="grow meta" ref={heading} tabIndex={-1}>
          Request {visible(id)}
        </h2>
        <a className="button icon" href={href('approvals')} aria-label="Close">
          <X />
        </a>
      </header>
      <Await loaded={useLoad<RequestAnswer>('request', { id })}>{(answer) => <Shown answer={answer} />}</Await>
    </section>
  );
}
