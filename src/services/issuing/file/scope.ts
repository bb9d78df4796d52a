import { RE2JS } from 're2js';
import { z } from 'zod';
import {
  decimal,
  ExactNumber,
  InputError,
  messageOf,
  numberFromText,
  numberOf,
  quoted,
} from '../../../core/operation/index.js';
import { assetKey, type Literal, referenceTests, type Scope } from '../../../core/pure.js';
import { sqlTool } from '../../../defences/sql/defence.js';
import { readingKinds, sqlKinds } from '../../../defences/sql/kinds.js';
import { type Fields, scalar, word, wordOr } from './fields.js';
import { pooled } from './rates.js';
import {
  periodKeys,
  recordKeys,
  referenceKeys,
  sumKeys,
  type WrittenArgument,
  withPeriod,
  withRecords,
} from './records.js';

export const assetName = z.string().regex(/^[\w.:/-]{1,80}$/, 'is not an asset name, such as USD or USDC.');
export const count = z.int().min(1);

const oneName = z
  .string({ error: ({ input }) => (Array.isArray(input) ? 'takes one name. Write a rule for each.' : undefined) })
  .min(1);

const dottedPath = z.string().regex(/^[^.]+(\.[^.]+)*$/, 'is not an argument name or a dotted path, such as to.email.');

// Such a key would match no argument, so a deny rule with it would deny nothing.
const argumentPath = dottedPath.refine(
  (path) => !/\*|\[\d+\]|\[\]\./.test(path),
  'has a wildcard or an index. Write items.name, which covers every element of items.',
);

const literal = z
  .unknown()
  .meta({ type: ['string', 'number', 'boolean', 'null'] })
  .transform((value, context): Literal => {
    if (typeof value === 'string' && /^\$?\{+ ?(facts\.[\w.]+) ?\}+$|^\$\{\w+\.[\w.]+\}$/.test(value)) {
      const message = `would be taken letter for letter. To compare with that value, write \`same_as: ${value.replace(/[${} ]/g, '')}\`.`;
      context.addIssue({ code: 'custom', message });
    }
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    const number = numberOf(value);
    if (number) return { number: number.toFixed() };
    const message = value instanceof ExactNumber ? 'has too many digits.' : 'takes one value. For several, use `in`.';
    context.addIssue({ code: 'custom', message });
    return z.NEVER;
  });

const bound = scalar(
  (text) => {
    const number = /^-?(0|[1-9]\d*)(\.\d+)?$/.test(text) && numberOf(numberFromText(text));
    if (!number) throw new InputError(`${quoted(text)} is not a plain number, without a sign of currency or a comma.`);
    return number.toFixed();
  },
  { type: ['number', 'string'] },
);

const expression = scalar((text) => {
  try {
    RE2JS.compile(text);
    return text;
  } catch (error) {
    if (text.startsWith('*')) throw new InputError('begins with *. In an expression, .* stands for any text.');
    throw new InputError(`is not an RE2 expression, which has no look-around or back-references: ${messageOf(error)}`);
  }
}, {});

function argumentRule(fields: Fields): z.ZodType<WrittenArgument> {
  const { oneOrMany, path, host } = fields;
  // The server folds a name that is not in quotes to lower case.
  const table = z
    .string()
    .min(1)
    .transform((name) =>
      name.replace(/"([^"]*)"|[^"]+/g, (part, exact) => exact ?? part.toLowerCase()).replace(/^public\./, ''),
    );
  const sqlTerms = z.union([
    z
      .strictObject({ kinds: oneOrMany(word(...sqlKinds)).optional(), tables: oneOrMany(table).optional() })
      .refine(({ kinds, tables }) => kinds ?? tables, 'needs `kinds`, `tables` or both.'),
    wordOr('read-only', '{ kinds: [select, insert], tables: [orders] }').transform(() => ({ kinds: readingKinds })),
  ]);
  const tests = z
    .strictObject({
      equals: literal,
      in: z.array(literal).min(1),
      min: bound,
      max: bound,
      matches: expression.describe('An RE2 expression that the whole value must match.'),
      under: oneOrMany(path).describe('Folders that the real path must be inside.'),
      host: oneOrMany(host).describe('Hosts that the URL may lead to.'),
      email_domain: oneOrMany(host),
      sql: sqlTerms.describe('`read-only`, or the kinds of statement and the tables that SQL may have.'),
      ...referenceKeys(fields),
      optional: z.boolean().describe('The argument may be missing or null.'),
    })
    .partial()
    .refine((rule) => Object.keys(rule).length > 0, 'has no test. Write `any` to list an argument and leave it free.')
    .refine((rule) => !('equals' in rule && 'in' in rule), 'has both `equals` and `in`. Keep one.')
    .refine(({ min, max }) => !min || !max || decimal(min).lte(max), {
      error: 'has a `min` above its `max`.',
      when: ({ issues }) => issues.length === 0,
    })
    .transform(({ equals, ...rule }) => (equals === undefined ? rule : { ...rule, in: [equals] }));
  return z.union([z.literal('any').transform(() => ({})), tests], {
    error: 'takes `any` or a test, such as { equals: alice } or { in: [alice, bob] }.',
  });
}

export function scopeSection(fields: Fields): z.ZodType<Scope> {
  const { amount, duration, expiry, oneOrMany } = fields;
  const by = dottedPath.optional().describe('An argument or fact: each of its values gets a budget of its own.');
  const denyRule = z.strictObject({
    // A list has become one rule for each tool by now.
    tool: oneName.meta({ type: ['string', 'array'], description: 'A tool name, a pattern with *, or a list of them.' }),
    server: oneName.optional().describe('The name given to `mandate proxy --server`.'),
    args: z.record(argumentPath, argumentRule(fields)).optional(),
    other_args: word('allow', 'deny').optional().describe('Whether arguments that `args` does not list may be given.'),
  });
  const allowRule = denyRule
    .extend({
      ...recordKeys(fields),
      spend: z
        .union([
          z
            .strictObject({
              asset: assetName.optional(),
              asset_from: dottedPath.optional(),
              arg: dottedPath.describe('The argument that holds the amount.'),
              decimals: z.int().min(0).max(36).default(0).describe('2 when the tool counts cents.'),
            })
            .refine((spend) => !spend.asset !== !spend.asset_from, 'needs `asset` or `asset_from`, and not both.'),
          wordOr('none', '{ asset: USD, arg: amount }'),
        ])
        .optional(),
      approval: z
        .union([
          z
            .strictObject({
              above: amount.optional(),
              approvers: count.default(1),
              reason: z.literal('required').optional(),
              ...sumKeys(fields),
            })
            .transform(withPeriod),
          wordOr('required', '{ above: 25 }').transform(
            (): { above?: string; approvers: number; reason?: 'required' } => ({
              approvers: 1,
            }),
          ),
        ])
        .optional(),
      rate_limit: z.strictObject({ calls: count, per: duration, by }).optional(),
      trusted: z.boolean().optional().describe('Values inside `under`, `host` or `email_domain` are trusted.'),
      files: oneOrMany(dottedPath).optional().describe('Arguments that name files which the tool runs or sends.'),
    })
    .refine((rule) => rule.approval?.above === undefined || typeof rule.spend === 'object', {
      path: ['approval'],
      error: 'has `above`, so the rule needs `spend` to say which argument is the amount.',
    })
    // A rule that lists only a statement's text is meant for the drivers too, which send its values apart.
    .transform((rule) =>
      rule.tool === sqlTool && rule.args?.text?.sql ? { ...rule, args: { parameters: {}, ...rule.args } } : rule,
    )
    .transform(({ spend, ...rule }, context) =>
      withRecords(spend === 'none' ? { ...rule, spends_nothing: true } : { ...rule, ...(spend && { spend }) }, context),
    );
  const spendLimit = z
    .strictObject({
      asset: assetName,
      cap: amount.optional().describe('The most for one call.'),
      rate_limit: z
        .strictObject({ amount, ...periodKeys, by })
        .transform(withPeriod)
        .optional()
        .describe('The most in any rolling window, or in a calendar day or month.'),
      rates: z
        .record(
          assetName,
          amount.refine((rate) => rate !== '0', 'must be above zero.'),
        )
        .optional()
        .describe('Other assets that count toward this limit, each with its worth in this one.'),
    })
    .refine(({ rates, rate_limit }) => !rates || !rate_limit?.by, 'has both `rates` and `by`. Write a limit for each.')
    .refine(
      ({ asset, rates = {} }) => new Set([asset, ...Object.keys(rates)].map(assetKey)).size > Object.keys(rates).length,
      'names one asset twice.',
    )
    .refine((limit) => limit.cap || limit.rate_limit, 'needs a `cap`, a `rate_limit` or both.');

  return z
    .strictObject({
      valid_until: expiry.describe('A duration from the moment of issue, or a timestamp.'),
      jurisdiction: oneOrMany(z.string().min(1).toUpperCase()).optional(),
      spend: z.array(spendLimit).transform(pooled).default([]),
      allow_calls: z.array(allowRule).default([]),
      deny_calls: z
        .array(
          denyRule.refine(
            ({ args = {} }) => Object.values(args).every((terms) => referenceTests.every((test) => !terms[test])),
            { path: ['args'], error: 'refers to a record, which only an allow rule can.' },
          ),
        )
        .default([])
        .describe('A match always denies.'),
      otherwise: word('deny', 'ask').default('deny').describe('For tools that no allow rule names.'),
    })
    .superRefine((scope, context) => {
      const listed = new Set(scope.spend.map(({ asset }) => assetKey(asset)));
      scope.allow_calls.forEach(({ spend }, at) => {
        if (!spend?.asset || listed.has(assetKey(spend.asset))) return;
        const message = `${spend.asset} has no limit under scope.spend, so every call would be refused.`;
        context.addIssue({ code: 'custom', path: ['allow_calls', at, 'spend', 'asset'], message });
      });
    });
}
