// The two ways to remember a yes. Each says in words what it covers, and the page words that by itself from what it signs.
import { useState } from 'react';
import type { ApprovalRequest, Statement } from '../../src/core/pure.js';
import { lastingOffer, lifetimeInWords, scopeInWords } from '../../src/services/approvals/offer.js';
import {
  type GrantScope,
  grantDefaults,
  lastingDefaults,
  mostUses,
  newGrant,
} from '../../src/services/approvals/statements.js';
import { spell } from '../../src/services/approvals/view-spelling.js';
import { parseDuration } from '../../src/services/issuing/file/time.js';
import { serverNow } from '../lib/connection.js';
import { useLoad } from '../lib/load.js';
import { Notice, Select } from '../parts/basics.js';
import { SignButton } from '../parts/signing.js';

interface GrantProps {
  readonly request: ApprovalRequest;
  readonly reason: string;
  readonly disabled: boolean;
  onSign(statement: Statement): void;
}

export function Always({ request, reason, disabled, onSign }: GrantProps) {
  const offer = lastingOffer(request);
  if (!offer) return null;
  const terms = { ...lastingDefaults, covers: offer.covers, reason };
  return (
    <details>
      <summary>Always allow this</summary>
      <div className="stack">
        <p className="scope">
          Allow the agent to {offer.words}, {lifetimeInWords(terms)}.{' '}
          {offer.covers.some(({ kind }) => kind === 'destination')
            ? 'You can withdraw it.'
            : 'It holds in later tasks, until you withdraw it.'}
        </p>
        <div className="row">
          <SignButton disabled={disabled} onClick={() => onSign(newGrant(request, serverNow(), terms))}>
            Allow always
          </SignButton>
        </div>
      </div>
    </details>
  );
}

function Varying({ request, reason, disabled, onSign }: GrantProps) {
  const [vary, setVary] = useState<readonly string[]>([]);
  const [uses, setUses] = useState(String(grantDefaults.uses));
  const [lasts, setLasts] = useState('1h');
  const toggle = (name: string): void =>
    setVary(vary.includes(name) ? vary.filter((other) => other !== name) : [...vary, name]);
  const asked = JSON.stringify(vary);
  // It is read once for each choice, so that a call that comes later cannot widen what is on the screen.
  const { data } = useLoad<{ vary: string; scope?: GrantScope; problem?: string }>('scope', {
    id: request.id,
    vary: asked,
  });
  const [offered, setOffered] = useState(data);
  if (data?.vary === asked && offered?.vary !== asked) setOffered(data);
  const { scope, problem } = offered?.vary === asked ? offered : {};
  const terms = { ...scope, reason, uses: Number(uses), lasts: parseDuration(lasts) };
  const sound = scope && Number.isInteger(terms.uses) && terms.uses >= 1 && terms.uses <= mostUses;
  return (
    <div className="stack">
      <fieldset className="row">
        <legend>Arguments that may differ</legend>
        {Object.keys(request.operation.args).map((name) => (
          <label key={name} className="choice">
            <input type="checkbox" checked={vary.includes(name)} onChange={() => toggle(name)} />
            <code>{spell(JSON.stringify(name))}</code>
          </label>
        ))}
      </fieldset>
      {problem && <Notice tone="warn">{problem}</Notice>}
      {sound && (
        <p className="scope">
          Allow the agent to {scopeInWords(request, scope)}, {lifetimeInWords(terms)}.
        </p>
      )}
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
  );
}

export function ForAWhile(props: GrantProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>Allow calls like this for a while</summary>
      {isOpen && <Varying {...props} />}
    </details>
  );
}
