import type { Evidence } from './evidence.js';
import type { Trust } from './judge.js';

interface FormProps {
  readonly kind: Evidence['kind'];
  readonly trust: Trust;
  onChange(trust: Trust): void;
}

export function TrustForm({ kind, trust, onChange }: FormProps) {
  const field = (name: Exclude<keyof Trust, 'whole'>, label: string, example: string) => (
    <label className="field">
      {label}
      <input
        value={trust[name]}
        placeholder={example}
        spellCheck={false}
        autoCapitalize="off"
        onChange={({ target }) => onChange({ ...trust, [name]: target.value })}
      />
    </label>
  );
  if (kind === 'receipts') {
    return (
      <>
        {field('notary', "The notary's key", 'did:key:z6Mk… or 64 hexadecimal digits')}
        <label className="choice">
          <input
            type="checkbox"
            checked={trust.whole}
            onChange={({ target }) => onChange({ ...trust, whole: target.checked })}
          />
          Demand the whole log, with nothing left out
        </label>
      </>
    );
  }
  if (kind === 'evidence') {
    return (
      <>
        {field('principal', 'The principal that you trust', 'did:key:z6Mk…, or "any" to see who it is')}
        {field('audience', 'The seller that it must be for (optional)', 'https://pay.example')}
      </>
    );
  }
  return (
    <>
      {field('principal', 'The principal that you trust', 'did:key:z6Mk…')}
      {field('audience', 'Your name, as you gave it to the agent', 'shop.example')}
      {field('challenge', 'Your challenge', 'The random value that you gave the agent')}
      {field('operation', 'What it wants to do (optional)', '{"tool":"pay","args":{"to":"alice","amount":20}}')}
      <details>
        <summary>Check the bond on chain</summary>
        <div className="stack">
          {field('bond', 'The least bond', '1000 USDC')}
          {field('arbiter', 'The arbiters that you accept', '0x…')}
          {field('token', 'The token that you take it to mean', 'USDC=0x…')}
          {field('rpc', 'Your own node, which this page will contact', 'https://…')}
        </div>
      </details>
    </>
  );
}
