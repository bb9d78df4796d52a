// A mandate's terms as lines of text, and what a reissue changed in them.
import { formatDuration, type Mandate } from '../../core/pure.js';

export interface Term {
  readonly field: string;
  readonly value: string;
}

/** These differ at every issue, or are shown elsewhere. */
const bookkeeping = new Set(['format', 'name', 'log', 'predecessor', 'issued_at', 'policy_hash']);
const durations = new Set(['per', 'within', 'heartbeat', 'retain']);

const sortedEntries = (value: object): [string, unknown][] =>
  Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));

function textOf(key: string, value: unknown): string {
  if (typeof value === 'number' && durations.has(key)) return formatDuration(value);
  if (Array.isArray(value)) return `[${value.map((item) => textOf('', item)).join(', ')}]`;
  if (typeof value !== 'object' || value === null)
    return typeof value === 'string' && !/^[\w*./:@+-]+$/.test(value) ? JSON.stringify(value) : String(value);
  return `{ ${sortedEntries(value)
    .map(([name, member]) => `${name}: ${textOf(name, member)}`)
    .join(', ')} }`;
}

/** One term for each field, and for each rule of a list. */
export function termsOf({ scope, ...rest }: Mandate): Term[] {
  return [...sortedEntries(scope), ...sortedEntries(rest)]
    .filter(([field, value]) => !bookkeeping.has(field) && value !== undefined)
    .flatMap(([field, value]) => [value].flat().map((item) => ({ field, value: textOf(field, item) })));
}

export function changesBetween(before: Mandate, after: Mandate): { removed: Term[]; added: Term[] } {
  const only = (terms: Term[], others: Term[]): Term[] => {
    const known = new Set(others.map(({ field, value }) => `${field} ${value}`));
    return terms.filter(({ field, value }) => !known.has(`${field} ${value}`));
  };
  const [was, now] = [termsOf(before), termsOf(after)];
  return { removed: only(was, now), added: only(now, was) };
}
