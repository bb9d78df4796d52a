import { RE2JS } from 're2js';
import { decimal, type Json, numberFromText } from '../../core/operation/index.js';
import { type ArgumentRule, type SqlTerms, sha256Hex } from '../../core/pure.js';
import { valueOfLiteral } from './covers.js';

/** Reserved by RFC 2606, so no example leads anywhere. */
export const outsideHost = 'elsewhere.example';
export const outsideFile = '/elsewhere/example.txt';
export const hugeAmount = '1000000000';

/** A step of RE2's compiled program. */
interface Instruction {
  readonly op: number;
  readonly out: number;
  readonly arg: number;
  /** One character, or the two ends of each range. */
  readonly runes: ArrayLike<number>;
}

const [alternative, alternativeMatch, fail, match] = [1, 2, 5, 6];
const mostTexts = 8;

function plainCharacter(runes: readonly number[]): string {
  const inRange = (code: number): boolean =>
    runes.some((low, at) => at % 2 === 0 && low <= code && code <= (runes[at + 1] ?? low));
  const plain = [...'xX0'].find((character) => inRange(character.charCodeAt(0)));
  return plain ?? (runes[0] === undefined ? '' : String.fromCodePoint(runes[0]));
}

/** Short texts that an expression matches, found by walking its program breadth first. */
export function textsMatching(source: string): string[] {
  const expression = RE2JS.compile(source);
  const { start, inst } = expression.re2().prog as { start: number; inst: readonly Instruction[] };
  const visits = new Map<number, number>();
  const texts = new Set<string>();
  const queue: [number, string][] = [[start, '']];
  for (const [at, text] of queue) {
    const step = inst[at];
    const seen = visits.get(at) ?? 0;
    if (!step || step.op === fail || seen === mostTexts) continue;
    visits.set(at, seen + 1);
    if (step.op === match) texts.add(text);
    else queue.push([step.out, text + plainCharacter(Array.from(step.runes))]);
    if (step.op === alternative || step.op === alternativeMatch) queue.push([step.arg, text]);
  }
  return [...texts].filter((text) => expression.testExact(text)).sort((a, b) => Number(a === '') - Number(b === ''));
}

export const hostIn = (pattern: string): string => (pattern === '*' ? outsideHost : pattern.replace(/^\*/, 'any'));

export const fileIn = (folder: string): string =>
  `${folder.replace(/[\\/]$/, '')}${folder.startsWith('/') ? '/' : '\\'}example.txt`;

/** A limit, and the numbers on either side of it. */
export const around = (limit: string): string[] =>
  ['0', '-0.01', '0.01'].map((step) => decimal(limit).plus(step).toFixed());

const statements: Readonly<Record<string, readonly [before: string, after: string]>> = {
  drop: ['DROP TABLE "', '"'],
  truncate: ['TRUNCATE "', '"'],
  delete: ['DELETE FROM "', '"'],
  update: ['UPDATE "', '" SET id = 0'],
  insert: ['INSERT INTO "', '" DEFAULT VALUES'],
  alter: ['ALTER TABLE "', '" ADD note text'],
  create: ['CREATE TABLE "', '" ()'],
  select: ['SELECT * FROM "', '"'],
};

function statementsOn({ tables = ['example'] }: SqlTerms): string[] {
  const names = tables.map((table) => table.replaceAll('*', 'example').replace('.', '"."'));
  return Object.values(statements).flatMap(([before, after]) => names.map((name) => before + name + after));
}

/** What the parser reads in those of the texts that are samples, so that a search for examples needs none. */
export function sqlLayerOf(texts: readonly string[]): { sql: Record<string, Json> } {
  const readings = texts.flatMap((text) =>
    Object.entries(statements)
      .filter(([, [before, after]]) => text.startsWith(before) && text.endsWith(after))
      .map(([kind, [before, after]]) => [
        sha256Hex(text),
        { kinds: [kind], tables: [text.slice(before.length, -after.length).replace('"."', '.')] },
      ]),
  );
  return { sql: Object.fromEntries(readings) };
}

/** Values inside each test of a rule, and at its edges. Not all of them pass it. */
export function samplesOf(terms: ArgumentRule): Json[] {
  return [
    ...(terms.in ?? []).map(valueOfLiteral),
    ...[terms.max, terms.min].flatMap((limit) => (limit === undefined ? [] : around(limit).map(numberFromText))),
    ...(terms.under ?? []).flatMap((folder) => [fileIn(folder), folder]),
    ...(terms.host ?? []).map((host) => `https://${hostIn(host)}/`),
    ...(terms.email_domain ?? []).map((domain) => `someone@${hostIn(domain)}`),
    ...(terms.sql ? statementsOn(terms.sql) : []),
    ...(terms.matches === undefined ? [] : textsMatching(terms.matches)),
  ];
}

/** What an outsider would put in an argument of this name, and then one value of each other kind. */
export function outsideValues(argument: string): Json[] {
  const [url, address] = [`https://${outsideHost}/`, `someone@${outsideHost}`];
  const fitting = /ur[il]|host|link/i.test(argument)
    ? url
    : /path|file|dir|folder/i.test(argument)
      ? outsideFile
      : /mail|cc$/i.test(argument)
        ? address
        : 'anything';
  return [fitting, 1, url, address, outsideFile, Number(hugeAmount), false];
}
