import { useState } from 'react';
import { visible } from '../../src/core/operation/index.js';
import { newStatement, timestamp } from '../../src/core/pure.js';
import type { HouseAnswer } from '../../src/doors/server/console/answers.js';
import { type Card, gradeOf, hashCard, outsideFields, type Review } from '../../src/services/gate/card.js';
import type { ReviewSubject } from '../../src/services/gate/review.js';
import { shortKey } from '../../src/verify/sentence.js';
import { serverNow } from '../lib/connection.js';
import { capital, momentOf, visibleLines } from '../lib/format.js';
import { passkeysHere } from '../lib/passkey.js';
import { Badge, Facts, Notice, Outcome } from '../parts/basics.js';
import { SignButton, submit, useSigning } from '../parts/signing.js';

const timeToSign = 15 * 60_000;

interface CardProps {
  readonly house: HouseAnswer;
  readonly card: Card;
  readonly warnings: readonly string[];
  /** The card leaves this list once it is reviewed, so the list says what became of it. */
  onReviewed(message: string): void;
  onTyping(): void;
}

export function GateCard({ house, card, warnings, onReviewed, onTyping }: CardProps) {
  const signing = useSigning();
  const draft = `reason ${house.name} ${card.id}`;
  const [reason, setReason] = useState(() => sessionStorage.getItem(draft) ?? '');
  const type = (text: string): void => {
    setReason(text);
    sessionStorage.setItem(draft, text);
    onTyping();
  };
  const { id, review, quoted, terms, group, edits } = card;
  const reviewers = house.people.approvers;
  const disabled = signing.blocked || reason.trim() === '' || passkeysHere(reviewers).length === 0;
  const decide = (grade: Review['grade']): Promise<void> =>
    signing.run(async () => {
      const now = serverNow();
      // The hash is this browser's own, of the text that it shows.
      const subject: ReviewSubject = {
        card: id,
        hash: hashCard(card),
        grade,
        reason: reason.trim().toWellFormed(),
        at: timestamp(now),
        replaces: review?.receipt ?? null,
      };
      await submit(newStatement('promotion', house.mandate, subject, now + timeToSign), reviewers, {
        name: house.name,
      });
      sessionStorage.removeItem(draft);
      onReviewed(`You ${grade} card ${id}.`);
      return undefined;
    });
  const reviewer = review && (reviewers.find(({ member }) => member === review.by)?.name ?? shortKey(review.by));

  return (
    <article className="card padded stack" aria-label={`Card ${id}`}>
      <header className="row">
        <h2>
          Card <code>{id}</code>
        </h2>
        {terms.map((term) => (
          <Badge key={term}>{visible(term)}</Badge>
        ))}
        {group !== id && <Badge tone="warn">Near-copy of {group}: not a second source</Badge>}
        {edits && <Badge tone="warn">Edit of {edits}</Badge>}
        <time className="meta grow end">{momentOf(card.seen)}</time>
      </header>
      <blockquote>
        <Facts
          facts={Object.fromEntries(
            outsideFields.map((field) => [capital(field), visibleLines(quoted[field]) || undefined]),
          )}
        />
      </blockquote>
      {warnings.length > 0 && <Notice tone="warn">{warnings.join(' ')}</Notice>}
      {review && (
        <p>
          <span className="soft">{`${capital(review.grade)} by ${reviewer}, ${momentOf(review.at)}:`}</span>{' '}
          {visible(review.reason)}
        </p>
      )}
      <div className="row">
        <input
          className="grow"
          aria-label="Reason"
          placeholder="Your reason (required)"
          maxLength={2000}
          value={reason}
          onChange={({ target }) => type(target.value)}
        />
        {gradeOf(card) !== 'promoted' && (
          <SignButton look="primary" disabled={disabled} onClick={() => decide('promoted')}>
            Promote
          </SignButton>
        )}
        {gradeOf(card) !== 'dismissed' && (
          <SignButton disabled={disabled} onClick={() => decide('dismissed')}>
            Dismiss
          </SignButton>
        )}
      </div>
      <Outcome action={signing} />
    </article>
  );
}
