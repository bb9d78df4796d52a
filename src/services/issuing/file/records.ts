// The terms of a mandate file that speak of records, and of the calendar.
import { z } from 'zod';
import { InputError, messageOf, quoted } from '../../../core/operation/index.js';
import {
  type ArgumentRule,
  type CallRule,
  type Period,
  type RecordTerms,
  type Reference,
  referenceTests,
} from '../../../core/pure.js';
import { type Fields, scalar } from './fields.js';
import { parseDuration } from './time.js';

const hour = 3_600_000;
/** Clocks go back by up to two hours. */
const longest = { day: 26 * hour, month: 31 * 24 * hour + 2 * hour };

const sourceName = z
  .string()
  .regex(/^[A-Za-z][\w-]{0,63}$/, 'takes a name of letters, digits, dashes and underscores.')
  .refine((name) => name !== 'facts', 'is the name of what the application gives. Choose another.');

const path = z.string().regex(/^[^.*]+(\.[^.*]+)*$/, 'is not a name or a dotted path, such as invoice.id.');

function readReference(text: string): Reference {
  const [, source, field] = /^([A-Za-z][\w-]*)\.([^.*[\]]+(?:\.[^.*[\]]+)*)$/.exec(text) ?? [];
  if (source && field) return { source, field };
  throw new InputError(
    `${quoted(text)} is not a reference, such as order.total or facts.customer. For a fixed value, use equals, in, min or max.`,
  );
}

const reference = scalar(readReference, { examples: ['order.id', 'facts.customer'] });

/** The tests of an argument against a record. */
export const referenceKeys = ({ oneOrMany }: Fields) => ({
  same_as: oneOrMany(reference).describe('A field of an earlier result, a register or the facts, such as order.id.'),
  one_of: oneOrMany(reference).describe('A field that holds a list.'),
  at_most: oneOrMany(reference),
  at_least: oneOrMany(reference),
});

export type WrittenArgument = ArgumentRule & Partial<Record<(typeof referenceTests)[number], Reference[]>>;

export const periodKeys = {
  per: scalar(
    (text) => {
      const unit = /^calendar[ _-](day|month)$/i.exec(text.trim())?.[1]?.toLowerCase() as
        | keyof typeof longest
        | undefined;
      if (!unit && /month/i.test(text))
        throw new InputError(`${quoted(text)} has no fixed length. Write 30d, or calendar month with a zone.`);
      const period = unit ?? parseDuration(text);
      if (period === 0) throw new InputError(`${quoted(text)} must be longer than zero.`);
      return period;
    },
    { examples: ['24h', '30d', 'calendar day', 'calendar month'] },
  ),
  zone: scalar(
    (text) => {
      try {
        new Intl.DateTimeFormat('en', { timeZone: text });
      } catch (error) {
        throw new InputError(`is not a time zone, such as Europe/Berlin or UTC: ${messageOf(error)}`);
      }
      // EST or BST would be read as some zone, and seldom as the one that was meant.
      if (!/\/|^UTC$/i.test(text)) throw new InputError('must name a place, such as America/New_York, or be UTC.');
      return text;
    },
    { examples: ['Europe/Berlin', 'UTC'] },
  ).optional(),
};

interface WrittenPeriod {
  readonly per?: number | keyof typeof longest;
  readonly zone?: string;
}

/** Puts `per` and `zone` in the signed form. */
export function withPeriod<Terms extends WrittenPeriod>(
  { per, zone, ...rest }: Terms,
  context: z.core.$RefinementCtx,
): Omit<Terms, 'per' | 'zone'> & (Terms extends { per: unknown } ? Period : Partial<Period>) {
  if ((typeof per === 'string') !== (zone !== undefined))
    context.addIssue({
      code: 'custom',
      message: 'takes a `zone`, such as Europe/Berlin, when and only when `per` is a calendar day or month.',
    });
  const period = typeof per === 'string' ? { per: longest[per], calendar: { unit: per, zone } } : per && { per };
  return { ...rest, ...period } as never;
}

export const sumKeys = ({ oneOrMany }: Fields) => ({
  by: oneOrMany(path).optional().describe('Arguments, or facts.NAME, that name the record.'),
  per: periodKeys.per.optional(),
  zone: periodKeys.zone,
});

/** The keys of an allow rule. */
export function recordKeys(fields: Fields) {
  const { oneOrMany, duration, amount } = fields;
  const earlier = z.strictObject({
    tool: z.string().min(1),
    server: z.string().min(1).optional().describe("Default: the rule's own."),
    as: sourceName.optional().describe('The name by which tests refer to its result.'),
    within: duration.optional(),
  });
  const total = z
    .strictObject({
      ...sumKeys(fields),
      of: path.optional().describe('Default: the argument of `spend`.'),
      at_most: z.union([reference, amount]),
    })
    .transform(withPeriod);
  return {
    after: oneOrMany(earlier).optional().describe('A call that must have succeeded earlier in the session.'),
    once_per: oneOrMany(path).optional().describe('Arguments whose values may be used once, for good.'),
    total: oneOrMany(total).optional().describe('The most that calls for one record may add up to.'),
    keep: oneOrMany(path).optional().describe('Fields of the result that are kept with the receipt.'),
  };
}

type WrittenRule = Omit<CallRule, 'args' | 'approval'> &
  z.output<z.ZodObject<ReturnType<typeof recordKeys>>> & {
    readonly args?: Readonly<Record<string, WrittenArgument>>;
    readonly approval?: NonNullable<CallRule['approval']> & Partial<Period> & { readonly by?: string[] };
  };

/** Gathers under `records` all that a rule says of them. The arguments that it names stay listed. */
export function withRecords(
  { after, once_per, total, ...rule }: WrittenRule,
  context: z.core.$RefinementCtx,
): CallRule {
  const written = Object.entries(rule.args ?? {});
  const tests = written.flatMap(([arg, terms]) =>
    referenceTests.flatMap((test) => terms[test]?.map((to) => ({ arg, test, ...to })) ?? []),
  );
  const { by, per, calendar, ...approval } = rule.approval ?? { approvers: 1 };
  const isRunning = by !== undefined || per !== undefined;
  const refuse = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
  if (isRunning && approval.above === undefined) refuse('approval', 'has `by` or `per`, so it needs `above`.');
  if (!rule.spend && total?.some(({ of }) => !of))
    refuse('total', 'needs `of`, or a `spend`, to say which argument is added up.');
  const records: RecordTerms = {
    ...(after && { after: after.map((call) => ({ ...(rule.server && { server: rule.server }), ...call })) }),
    ...(tests.length > 0 && { tests }),
    ...(once_per && { once_per }),
    ...(total && { total: total.map((sum) => ({ by: [], of: rule.spend?.arg ?? '', ...sum })) }),
    ...(isRunning && { approval: { by: by ?? [], ...(per && { per }), ...(calendar && { calendar }) } }),
  };
  if (Object.keys(records).length === 0) return rule;
  const own = written.map(([arg, { same_as: _a, one_of: _b, at_most: _c, at_least: _d, ...terms }]) => [arg, terms]);
  return { ...rule, ...(rule.args && { args: Object.fromEntries(own) }), ...(rule.approval && { approval }), records };
}

export function registersSection({ duration }: Fields) {
  const column = z
    .string()
    .regex(/^[^.*[\]\s]([^.*[\]]*[^.*[\]\s])?$/, 'is not the name of a column, which has no dot.');
  const register = z
    .strictObject({
      key: column.describe('The column whose value names a row.'),
      columns: z.array(column).min(1).describe('The other columns.'),
      approvers: z.int().min(1).default(1).describe('How many approvers must sign a change.'),
      reason: z.literal('required').optional().describe('Each must say why, such as whom they called back.'),
      cooling_off: duration.optional().describe('How long an approved change waits.'),
    })
    .transform((terms) => ({ ...terms, columns: [...new Set([terms.key, ...terms.columns])] }));
  return { registers: z.record(sourceName, register).optional().describe('Signed tables that rules refer to.') };
}
