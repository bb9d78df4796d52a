// What a text for a database or an API would do, by its keywords. A hook must start quickly, so nothing is parsed.
import type { EffectKind } from '../../../../core/operation/index.js';
import { effectOfChanging, effectOfName, gravest, partsOf } from './verbs.js';

/** MySQL runs what stands in a comment that begins with `!`. */
const inert = /'[^']*'|--(?=\s)[^\n]*|\/\*(?!!)[\s\S]*?(?:\*\/|$)/g;
const opener = String.raw`(?:^|[;()]|\$\w*\$|\/\*!\d*|\b(?:begin|analyze|then|loop|go)\b) ?`;
const statement = (form: string): RegExp => new RegExp(`${opener}(?:${form})`);

const forms: readonly (readonly [RegExp, EffectKind])[] = [
  [
    statement(
      String.raw`drop \w+ \S|truncate [^\s(]|delete (\w+ )?from |(create or )?replace table |insert overwrite |restore database `,
    ),
    'destroy',
  ],
  [
    statement(String.raw`alter [^;]{0,500}\b(drop (?!not null|default)|delete where|truncate )|reset (master|binary)`),
    'destroy',
  ],
  [
    statement(
      String.raw`match ?\([^;]{0,500}\bdelete |update \S+ [^;]{0,80}?\bset (?![^;]*\bwhere (?!(1 ?= ?1|true) ?(;|$)))`,
    ),
    'destroy',
  ],
  [/\bmatched [^;]{0,200}?then delete\b|\bpg_(terminate_backend|drop_\w+) ?\(/, 'destroy'],
  [/\.(drop\w*|delete(many|one)?|remove|truncate|shutdownserver|flush(all|db))\(|\bdropdatabase ?:/, 'destroy'],
  [
    statement(
      String.raw`(grant|revoke) \S+[^;]{0,500}\b(to|from) |(create|alter) (user|role|login|policy) |set password|alter [^;]{0,500}\bowner to `,
    ),
    'access',
  ],
  [/\bdisable row level security|\.((create|update)(user|role)|(grant|revoke)\w+|changeuserpassword)\(/, 'access'],
  [statement(String.raw`insert into |update \S+ set |(create|alter) (table|index|view|schema|database) `), 'change'],
  [statement('(select|show|explain|describe) '), 'look'],
];

/** SQL and its relatives, MongoDB's shell, and GraphQL. */
export function effectOfStatements(text: string): EffectKind | undefined {
  // Dialects disagree on whether a backslash ends a string, so both readings count.
  const readings = [text, text.replace(/\\./gs, '')].map((one) =>
    one
      .replace(inert, (found) => (found.startsWith("'") ? "''" : ' '))
      .replace(/^\\.*$/gm, ';')
      .replace(/\s+/g, ' ')
      .toLowerCase(),
  );
  const mutation = /\bmutation\b[^{}]{0,500}\{(.*)/s.exec(text)?.[1] ?? '';
  return gravest([
    ...forms.map(([form, kind]) => (readings.some((one) => form.test(one)) ? kind : undefined)),
    ...[...mutation.matchAll(/\b(\w+)\s*\(/g)].map(([, field = '']) => effectOfName(field)),
  ]);
}

/**
 * An HTTP request, by its method and by the verb that many APIs put at the end of a path.
 * @param isOwn whether it goes to this machine, where making users and orders is how an application is tried out
 */
export function effectOfRequest(method: string, path: string, isOwn = false): EffectKind {
  if (/^(GET|HEAD|OPTIONS)$/i.test(method)) return 'look';
  if (/^(DELETE|PURGE)$/i.test(method)) return 'destroy';
  if (!/^(POST|PUT|PATCH)$/i.test(method)) return 'unknown';
  const steps = path
    .replace(/[?#].*/s, '')
    .split('/')
    .filter(Boolean)
    .slice(-2);
  const named = effectOfName(steps.at(-1) ?? '');
  if (isOwn) return named === 'destroy' && !/password/i.test(path) ? named : 'change';
  return gravest([named, effectOfChanging(steps.flatMap(partsOf))]) ?? 'change';
}
