import { RE2JS } from 're2js';
import { type Endpoint, emailDomainOf, endpointOf, hostMatches, hostMightMatch } from '../mandate/hosts.js';
import type { ArgumentRule, Literal } from '../mandate/mandate.js';
import { amountOf, type Decimal, decimal, numberOf } from '../operation/decimal.js';
import type { Json } from '../operation/json.js';
import type { OperationContext } from '../operation/operation.js';
import { folded, quoted } from '../operation/text.js';
import { sqlTest } from './sql-test.js';

/** An allow rule must be sure that a value passes. A deny rule matches whatever might. */
export type Leaning = 'allow' | 'deny';

export interface ValueTest {
  readonly name: Exclude<keyof ArgumentRule, 'optional'>;
  /** Completes "it must be …". */
  readonly wants: string;
  /** Undefined when the test cannot judge a value of this type or form. */
  judge(value: Json, context: OperationContext): boolean | undefined;
}

/** Whether a real, absolute path is the folder or lies inside it. */
export function isInside(path: string, folder: string): boolean {
  const separator = folder.startsWith('/') ? '/' : '\\';
  return path === folder || path.startsWith(folder.endsWith(separator) ? folder : folder + separator);
}

function list(values: readonly string[]): string {
  return values.slice(0, 8).join(', ') + (values.length > 8 ? ` or ${values.length - 8} more` : '');
}

function oneOf(literals: readonly Literal[], leaning: Leaning): ValueTest {
  const spelling = leaning === 'deny' ? (text: string): string => folded(text.trim().normalize()) : String;
  const numbers = new Set(literals.flatMap((known) => (known && typeof known === 'object' ? [known.number] : [])));
  const others = new Set(literals);
  const types = new Set(literals.map((known) => typeof known));
  const shown = literals.map((known) => (known && typeof known === 'object' ? known.number : JSON.stringify(known)));
  const texts = new Set(
    literals.map((known) => spelling(known && typeof known === 'object' ? known.number : `${known}`)),
  );
  // A tool may take "1" for 1, and a mail tool finds the address in `Name <address>` or in a list of them.
  const mightMean = (value: Json): boolean => {
    const text = typeof value === 'string' || typeof value === 'boolean' ? `${value}` : numberOf(value)?.toFixed();
    const addresses = text?.includes('@') ? text.split(/[\s<>,;:()"]+/).filter((word) => word.includes('@')) : [];
    return text !== undefined && [text, ...addresses].some((form) => texts.has(spelling(form)));
  };
  return {
    name: 'in',
    wants: literals.length === 1 ? list(shown) : `one of ${list(shown)}`,
    judge(value) {
      if (leaning === 'deny' && mightMean(value)) return true;
      if (typeof value === 'string') return types.has('string') ? others.has(value) : undefined;
      if (typeof value === 'boolean') return types.has('boolean') ? others.has(value) : undefined;
      const number = numbers.size > 0 ? numberOf(value) : undefined;
      return number && numbers.has(number.toFixed());
    },
  };
}

function bounded(name: 'min' | 'max', text: string, read: (value: Json) => Decimal | undefined): ValueTest {
  const bound = decimal(text);
  return {
    name,
    wants: `a number of at ${name === 'min' ? 'least' : 'most'} ${text}`,
    judge: (value) => (name === 'min' ? read(value)?.gte(bound) : read(value)?.lte(bound)),
  };
}

function matching(source: string, leaning: Leaning): ValueTest {
  // Otherwise one line break would carry a value past `.*secret.*`.
  const expression = RE2JS.compile(source, leaning === 'deny' ? RE2JS.DOTALL : 0);
  return {
    name: 'matches',
    wants: `text that matches ${quoted(source)}`,
    judge: (value) => (typeof value === 'string' ? expression.testExact(value) : undefined),
  };
}

/** Many disks ignore letter case, also in the part of a path that does not exist yet. */
export function isInsideAnySpelling(path: string, folder: string): boolean {
  return isInside(folded(path.normalize()), folded(folder.normalize()));
}

function under(folders: readonly string[], leaning: Leaning): ValueTest {
  const isIn = leaning === 'deny' ? isInsideAnySpelling : isInside;
  const inside = (path: string): boolean => folders.some((folder) => isIn(path, folder));
  return {
    name: 'under',
    wants: `a path that really is inside ${list(folders.map((folder) => quoted(folder)))}`,
    judge(value, { paths }) {
      const places = typeof value === 'string' && paths && Object.hasOwn(paths, value) ? paths[value] : undefined;
      if (!places?.length) return undefined;
      return leaning === 'deny' ? places.some(inside) : places.every(inside);
    },
  };
}

function located(name: 'host' | 'email_domain', patterns: readonly string[], leaning: Leaning): ValueTest {
  const matches = leaning === 'deny' ? hostMightMatch : hostMatches;
  const locate: (text: string) => Endpoint | undefined = name === 'host' ? endpointOf : emailDomainOf;
  return {
    name,
    wants: `${name === 'host' ? 'a plain web address on' : 'one mail address at'} ${list(patterns)}`,
    judge(value) {
      const endpoint = typeof value === 'string' ? locate(value) : undefined;
      return endpoint && patterns.some((pattern) => matches(pattern, endpoint));
    },
  };
}

/** `isAmount` lets `min` and `max` read a decimal string, as the spend argument may be one. */
export function compileTests(rule: ArgumentRule, leaning: Leaning, isAmount = false): ValueTest[] {
  const read = isAmount ? amountOf : numberOf;
  return [
    rule.in && oneOf(rule.in, leaning),
    rule.min === undefined ? undefined : bounded('min', rule.min, read),
    rule.max === undefined ? undefined : bounded('max', rule.max, read),
    rule.matches === undefined ? undefined : matching(rule.matches, leaning),
    rule.under && under(rule.under, leaning),
    rule.host && located('host', rule.host, leaning),
    rule.email_domain && located('email_domain', rule.email_domain, leaning),
    rule.sql && sqlTest(rule.sql, leaning),
  ].filter((test) => test !== undefined);
}
