import { Check, CircleCheck, Copy, Info, type LucideIcon, OctagonAlert, Search, TriangleAlert } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import type { Action } from '../lib/action.js';
import { inLocalTime } from '../lib/format.js';

export type Tone = 'good' | 'bad' | 'warn' | 'cold' | 'plain';

const icons: Record<Tone, LucideIcon> = {
  good: CircleCheck,
  bad: OctagonAlert,
  warn: TriangleAlert,
  cold: Info,
  plain: Info,
};

export function Badge({ tone = 'plain', children }: { tone?: Tone; children: ReactNode }) {
  return <span className={`badge ${tone}`}>{children}</span>;
}

export function Notice({ tone = 'plain', children }: { tone?: Tone; children: ReactNode }) {
  const Icon = icons[tone];
  return (
    <div className={`notice ${tone}`} role={tone === 'bad' ? 'alert' : tone === 'good' ? 'status' : undefined}>
      <Icon />
      <div>{typeof children === 'string' ? inLocalTime(children) : children}</div>
    </div>
  );
}

export function Outcome({ action: { error, done } }: { action: Action }) {
  if (error) return <Notice tone="bad">{error}</Notice>;
  return done ? <Notice tone="good">{done}</Notice> : null;
}

export function Command({ children }: { children: string }) {
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(children);
    setCopied(true);
  };
  return (
    <div className="command">
      <code>{children}</code>
      {navigator.clipboard && (
        <button type="button" className="icon" aria-label="Copy" onClick={copy} onBlur={() => setCopied(false)}>
          {copied ? <Check /> : <Copy />}
        </button>
      )}
    </div>
  );
}

export function Empty({ icon: Icon, title, children }: { icon: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <Icon />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function PageHead({ title, about, children }: { title: string; about?: ReactNode; children?: ReactNode }) {
  useEffect(() => {
    document.title = `${title} · Proof of Mandate`;
  }, [title]);
  return (
    <header className="page-head">
      <div>
        <h1>{title}</h1>
        {about && <p className="soft">{about}</p>}
      </div>
      {children && <div className="row">{children}</div>}
    </header>
  );
}

interface Choosing<Value> {
  label: string;
  value: Value;
  onChange(value: NoInfer<Value>): void;
}

export function Tabs<Value extends string>(props: Choosing<Value> & { options: Readonly<Record<Value, string>> }) {
  return (
    <fieldset className="tabs" aria-label={props.label}>
      {(Object.keys(props.options) as Value[]).map((option) => (
        <button key={option} type="button" aria-pressed={option === props.value} onClick={() => props.onChange(option)}>
          {props.options[option]}
        </button>
      ))}
    </fieldset>
  );
}

export function Select({ label, value, options, onChange }: Choosing<string> & { options: readonly string[] }) {
  return (
    <select aria-label={label} value={value} onChange={({ target }) => onChange(target.value)}>
      {options.map((option) => (
        <option key={option}>{option}</option>
      ))}
    </select>
  );
}

export function SearchBox({ label, value, onChange }: Choosing<string>) {
  return (
    <div className="search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={500}
        value={value}
        onChange={({ target }) => onChange(target.value)}
      />
    </div>
  );
}

export function Facts({ facts }: { facts: Readonly<Record<string, ReactNode>> }) {
  return (
    <dl className="facts">
      {Object.entries(facts).map(([term, value]) =>
        value === undefined ? null : (
          <div key={term}>
            <dt>{term}</dt>
            <dd>{value}</dd>
          </div>
        ),
      )}
    </dl>
  );
}
