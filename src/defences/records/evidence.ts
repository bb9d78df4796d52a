// Finds, for each source that a rule names, the records that pass all its tests together.
import type { Scope, View } from '../../core/index.js';
import {
  deny,
  type Json,
  type Operation,
  quoted,
  stringifyJson,
  type Verdict,
  visible,
} from '../../core/operation/index.js';
import {
  type CallRule,
  compileLookup,
  type EarlierCall,
  formatDuration,
  type ReferenceTest,
  type RegisterTerms,
  readingsOf,
  timestamp,
} from '../../core/pure.js';
import { resultsOf } from './look-ups.js';
import { inForce, registerRows, rowKey } from './register.js';
import { anchorOf, facts, fieldsFrom, referencesIn } from './terms.js';
import { type Evidence, fieldOf, fieldsIn, fingerprint, passes } from './values.js';

/** The records that could serve a call, and what to tell the agent when there is none. */
export interface Source {
  readonly name?: string;
  readonly candidates: readonly Evidence[];
  missing(): string;
  readonly remark?: string;
}

const shown = (value: Json | undefined): string => visible(stringifyJson(value ?? null).slice(0, 120));

const firstValue = ({ args }: Operation, { arg }: ReferenceTest): Json | undefined =>
  compileLookup(arg)(args).values[0];

async function lookedUp(
  operation: Operation,
  rule: CallRule,
  call: EarlierCall,
  scope: Scope,
  view: View,
): Promise<Source> {
  const anchor = anchorOf(rule, call.as);
  const value = anchor && firstValue(operation, anchor);
  const prints = anchor
    ? readingsOf(value ?? null, anchor.arg, operation).flatMap((one) => fingerprint(one) ?? [])
    : [undefined];
  const candidates: Evidence[] = [];
  for (const print of prints) candidates.push(...(await resultsOf(view, scope, call, anchor?.field, print)));
  const missing = (): string => {
    const when = call.within ? `in the last ${formatDuration(call.within)} of this task` : 'in this task';
    const which = anchor
      ? `gave a result whose ${quoted(anchor.field)} is ${shown(value)}, as the argument ${quoted(anchor.arg)} is`
      : 'has succeeded';
    return `No call of ${quoted(call.tool)} ${when} ${which}. Call it first, and use the values of its result as they are.`;
  };
  return { name: call.as, candidates, missing };
}

async function registered(
  operation: Operation,
  rule: CallRule,
  name: string,
  { key }: RegisterTerms,
  view: View,
): Promise<Source> {
  const anchor = anchorOf(rule, name, key);
  const id = anchor && firstValue(operation, anchor);
  const row = (typeof id === 'string' && (await view.get(registerRows, rowKey(name, key, id)))) || {};
  const { cells, receipt } = inForce(row, view) ?? {};
  const fields = Object.entries(fieldsIn(cells, fieldsFrom(referencesIn(rule), name)));
  const untyped = Object.fromEntries(fields.map(([path, { type: _, ...field }]) => [path, field]));
  return {
    name,
    candidates: cells ? [{ fields: untyped, receipt }] : [],
    missing: () =>
      `The register ${name} has no row whose ${key} is ${shown(id)}. Its cells are text, and only approvers can change them.`,
    remark:
      row.next && row.next.from > view.now
        ? `A change to that row takes effect at ${timestamp(row.next.from)}.`
        : undefined,
  };
}

export async function sourcesOf(operation: Operation, rule: CallRule, scope: Scope, view: View): Promise<Source[]> {
  const { after = [] } = rule.records ?? {};
  const { registers = {} } = scope.mandate;
  const references = referencesIn(rule);
  const sources: Source[] = [];
  for (const call of after) sources.push(await lookedUp(operation, rule, call, scope, view));
  for (const name of new Set(references.map(({ source }) => source))) {
    if (after.some(({ as }) => as === name)) continue;
    const register = Object.hasOwn(registers, name) ? registers[name] : undefined;
    if (register) sources.push(await registered(operation, rule, name, register, view));
    else {
      const given = name === facts ? operation.context.facts : undefined;
      const candidates = given ? [{ fields: fieldsIn(given, fieldsFrom(references, name)) }] : [];
      sources.push({
        name,
        candidates,
        missing: () => 'The application gave no facts with this call, and the mandate needs them.',
      });
    }
  }
  return sources;
}

const relations = { same_as: 'the same as', one_of: 'one of', at_most: 'at most', at_least: 'at least' };

function faultIn(operation: Operation, rule: CallRule, one: ReferenceTest, record: Evidence): Verdict | undefined {
  const { arg, test, source, field: path } = one;
  const { values, missing, blocked, lookalike } = compileLookup(arg)(operation.args);
  const isOptional = rule.args?.[arg]?.optional === true;
  const field = fieldOf(record, path);
  const refuse = (why: string): Verdict => {
    const amount =
      field?.amount !== undefined && test.startsWith('at_')
        ? `, which is ${field.type === 'text' ? quoted(field.amount) : field.amount}`
        : '';
    const wanted = `${relations[test]} ${source}.${path}${field ? amount : ', which has no usable value'}`;
    return deny('record_mismatch', `The argument ${quoted(arg)} ${why}, but must be ${wanted}.`);
  };
  if (lookalike !== undefined) return refuse(`is also given as ${quoted(lookalike)}`);
  if (blocked || (missing && !isOptional)) return refuse('is missing');
  const wrong = values.find(
    (value) =>
      !(value === null && isOptional) &&
      !(field && readingsOf(value, arg, operation).some((reading) => passes[test](reading, field))),
  );
  return wrong === undefined ? undefined : refuse(`is ${shown(wrong)}`);
}

/** The latest record that passes every test, and then `more`; or why the nearest does not. */
export function recordFrom(
  operation: Operation,
  rule: CallRule,
  { name, candidates, missing, remark }: Source,
  more: (record: Evidence) => Verdict | undefined,
): Evidence | Verdict {
  const tests = rule.records?.tests?.filter(({ source }) => source === name) ?? [];
  let nearest: Verdict[] | undefined;
  for (const record of candidates) {
    const faults = tests.flatMap((test) => faultIn(operation, rule, test, record) ?? []);
    if (faults.length === 0) faults.push(...[more(record) ?? []].flat());
    if (faults.length === 0) return record;
    const cites = record.receipt === undefined ? undefined : [record.receipt];
    if (!nearest || faults.length < nearest.length) nearest = faults.map((fault) => ({ ...fault, cites }));
  }
  const refusal = nearest?.[0] ?? deny('record_missing', missing());
  return remark ? { ...refusal, reason: `${refusal.reason} ${remark}` } : refusal;
}
