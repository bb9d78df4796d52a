import type { CallRule } from '../mandate/mandate.js';
import { type Json, numberFromText, stringifyJson } from '../operation/json.js';
import { isRequest, type Operation } from '../operation/operation.js';
import { quoted, visible } from '../operation/text.js';
import { compileLookup, compileUnlisted } from './lookup.js';
import { compileTests } from './value-tests.js';

/** Why an allow rule does not cover an operation's arguments. */
export interface Mismatch {
  readonly argument: string;
  readonly reason: string;
  /** How many arguments fail, and less than one more for failing early. The least is that of the nearest rule. */
  readonly distance: number;
}

function shown(value: unknown): string {
  return typeof value === 'string' ? quoted(value) : visible(stringifyJson(value).slice(0, 120));
}

/** In a request's query, headers and form all is text, so a plain decimal or `true` is also read as what it says. */
export function readingsOf(value: Json, argument: string, { tool, context }: Operation): Json[] {
  if (typeof value !== 'string' || !isRequest(tool)) return [value];
  const isForm = context.facts?.content_type === 'application/x-www-form-urlencoded';
  if (!/^(query|headers)\./.test(argument) && !isForm) return [value];
  if (value === 'true' || value === 'false') return [value, value === 'true'];
  return /^-?(0|[1-9]\d*)(\.\d+)?$/.test(value) ? [value, numberFromText(value)] : [value];
}

const refuse = (argument: string, why: string): Mismatch => ({
  argument,
  reason: `The argument ${quoted(argument)} ${why}.`,
  distance: 0,
});

export function compileAllowedArguments(rule: CallRule): (operation: Operation) => Mismatch | undefined {
  const constraints = Object.entries(rule.args ?? {})
    .map(([argument, terms]) => ({
      argument,
      lookup: compileLookup(argument),
      tests: compileTests(terms, 'allow', argument === rule.spend?.arg),
      optional: terms.optional === true,
      takesNull: terms.optional === true || terms.in?.includes(null) === true,
    }))
    .filter(({ tests }) => tests.length > 0);
  const closed = rule.args ? rule.other_args !== 'allow' : rule.other_args === 'deny';
  const counted = [rule.spend?.arg, rule.spend?.asset_from].filter((path) => path !== undefined);
  const findUnlisted = closed ? compileUnlisted([...Object.keys(rule.args ?? {}), ...counted]) : undefined;

  return (operation) => {
    const { args, context } = operation;
    const faultOf = ({ argument, lookup, tests, optional, takesNull }: (typeof constraints)[number]) => {
      const { values, missing, blocked, lookalike } = lookup(args);
      if (lookalike !== undefined) return refuse(lookalike, `could be taken for ${quoted(argument)}. Leave it out`);
      if (blocked || (missing && !optional)) return refuse(argument, `is missing, and must be ${tests[0]?.wants}`);
      for (const value of values) {
        if (value === null && takesNull) continue;
        const readings = readingsOf(value, argument, operation);
        const failed = tests.find((test) => !readings.some((one) => test.judge(one, context) === true));
        if (failed) return refuse(argument, `is ${shown(value)}, but must be ${failed.wants}`);
      }
      return undefined;
    };
    const faults = constraints.map(faultOf);
    const first = faults.findIndex(Boolean);
    if (faults[first]) return { ...faults[first], distance: faults.filter(Boolean).length + 1 / (first + 2) };
    const [unlisted] = findUnlisted?.(args) ?? [];
    return unlisted === undefined ? undefined : refuse(unlisted, 'is not one that the mandate lists. Leave it out');
  };
}

/** A deny rule matches when each argument that it lists has a value that passes its tests, or that might. */
export function compileDeniedArguments(rule: CallRule): (operation: Operation) => boolean {
  const constraints = Object.entries(rule.args ?? {}).map(([argument, terms]) => ({
    argument,
    lookup: compileLookup(argument),
    tests: compileTests(terms, 'deny'),
    optional: terms.optional === true,
    takesNull: terms.optional === true || terms.in?.includes(null) === true,
  }));
  return (operation) =>
    constraints.every(({ argument, lookup, tests, optional, takesNull }) => {
      const { values, missing, blocked, lookalike } = lookup(operation.args);
      if (blocked || lookalike !== undefined || (missing && optional)) return true;
      const mightPass = (readings: Json[]): boolean =>
        tests.every((test) => {
          const answers = readings.map((one) => test.judge(one, operation.context));
          return answers.includes(true) || !answers.includes(false);
        });
      return values.some((value) => (value === null ? takesNull : mightPass(readingsOf(value, argument, operation))));
    });
}
