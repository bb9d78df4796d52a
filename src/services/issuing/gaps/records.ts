import { quoted } from '../../../core/operation/index.js';
import { type CallRule, indexRules, type Reference } from '../../../core/pure.js';
import { anchorOf, facts } from '../../../defences/records/terms.js';
import { allowsAllOf, canCarry, overlap } from '../../worst-case/covers.js';
import type { Gap, Place, Terms } from './gap.js';

function faultOf({ source, field }: Reference, rule: CallRule, { registers = {} }: Terms): string | undefined {
  const names = [...(rule.records?.after ?? []).flatMap(({ as }) => as ?? []), facts];
  if (names.includes(source)) return undefined;
  const register = Object.hasOwn(registers, source) ? registers[source] : undefined;
  if (!register)
    return `refers to ${quoted(source)}, which is unknown. This rule knows ${[...names, ...Object.keys(registers)].join(', ')}.`;
  if (!register.columns.includes(field))
    return `${source} has no column ${quoted(field)}. It has ${register.columns.join(', ')}.`;
  if (anchorOf(rule, source, register.key)) return undefined;
  return `does not say which row of ${source} is meant. Give a required argument \`same_as: ${source}.${register.key}\`.`;
}

function* gapsOfRule(rule: CallRule, terms: Terms): Generator<[Place, string | undefined]> {
  const { after = [], tests = [], total = [], once_per = [], approval } = rule.records ?? {};
  const { scope, registers = {}, services } = terms;
  for (const test of tests) yield [['args', test.arg], faultOf(test, rule, terms)];
  for (const { at_most } of total) if (typeof at_most !== 'string') yield [['total'], faultOf(at_most, rule, terms)];
  for (const [at, { tool, as }] of after.entries()) {
    if (as && (Object.hasOwn(registers, as) || after.findIndex((other) => other.as === as) < at))
      yield [['after'], `uses the name ${as}, which is taken.`];
    if (!services && scope.otherwise === 'deny' && !scope.allow_calls.some((other) => overlap(other.tool, tool)))
      yield [['after'], `waits for ${quoted(tool)}, which no rule allows.`];
  }
  const named = { once_per, total: total.flatMap(({ by, of }) => [...by, of]), approval: approval?.by ?? [] };
  for (const [key, paths] of Object.entries(named)) {
    const unlisted = paths.find((path) => !path.startsWith(`${facts}.`) && !canCarry(rule, path));
    if (unlisted) yield [[key], `names ${quoted(unlisted)}, which \`args\` does not list.`];
  }
}

const needsRecord = ({ records }: CallRule): boolean => Boolean(records?.after ?? records?.tests);

export function* recordGaps(terms: Terms): Generator<Gap> {
  const rulesFor = indexRules(terms.scope);
  for (const [at, rule] of terms.scope.allow_calls.entries()) {
    if (!rule.records) continue;
    const place = ['scope', 'allow_calls', at];
    for (const [path, cause] of gapsOfRule(rule, terms)) if (cause) yield { path: [...place, ...path], cause };
    const beside = needsRecord(rule) ? rulesFor(rule.tool, { server: rule.server, builtin: true }).allow : [];
    const open = beside.find((other) => !needsRecord(other.rule) && allowsAllOf(other.rule, rule));
    if (open)
      yield {
        path: place,
        cause: `asks for a record in vain, because ${open.place} takes the same calls without one.`,
      };
  }
}
