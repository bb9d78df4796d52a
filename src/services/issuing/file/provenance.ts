import { z } from 'zod';
import { provenanceModes, type ToolLabel, type TrustedField, traitNames } from '../../../core/pure.js';
import { namesId } from '../../../defences/provenance/names.js';
import { type Fields, scalar, word } from './fields.js';

const name = z.string().min(1);
/** An account number is a value too, with or without quotes. */
const text = scalar(String, { type: ['string', 'number'] });
const many = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((value) => (Array.isArray(value) || value === undefined ? value : [value]), z.array(item));

const trustedField = z.preprocess(
  (value) => (typeof value === 'string' ? { field: value } : value),
  z.strictObject({
    field: name,
    take: word('value', 'lines', 'links').default('value'),
    when: z.record(name, many(text)).optional(),
    for: many(name).optional(),
    generated: z.boolean().optional(),
    choice: word('user', 'any').optional().describe('Who may pick among the values. Default: user for ids, else any.'),
    named_by: name.optional().describe('The neighbouring field, or $key, by which the user would name a record.'),
  }),
);

const toolLabel = z
  .strictObject({
    tool: many(name),
    server: name.optional(),
    when: z.record(name, many(text)).optional(),
    traits: many(word(...traitNames)),
    destinations: many(name).optional(),
    user_words: many(name).optional(),
    not_copied: many(name).optional(),
    reads: many(name).optional(),
    writes: many(name).optional(),
    result: word('json', 'yaml', 'text').optional(),
    trusted_fields: many(trustedField).optional(),
    trusted_result: z.boolean().optional().describe('No outsider can write any part of its results or errors.'),
    harmless: z
      .string({ error: 'takes your reason in words, such as "It only saves a draft".' })
      .regex(/\p{L}/u, 'takes your reason in words, such as "It only saves a draft".')
      .optional()
      .describe('Why a call with no destination may run unasked after untrusted content.'),
    makes: z
      .strictObject({ name: name.regex(/\{[^{}]+\}/, 'names no argument. Write one as {name}.'), for: many(name) })
      .optional()
      .describe('What a call creates, such as me/{name}, and the tools that may then use it as a destination.'),
  })
  .refine(
    ({ traits, trusted_result }) => !(trusted_result && traits.includes('untrusted')),
    'cannot have both `trusted_result` and the trait `untrusted`.',
  )
  .refine(
    ({ when, trusted_result, makes }) => !(when && (trusted_result || makes)),
    'has `when`, so it can only add questions. Put `trusted_result` and `makes` in an entry without it.',
  )
  .refine(
    ({ traits, harmless }) => !(harmless && (traits.includes('destroys') || traits.includes('credentials'))),
    'cannot be `harmless` and have the trait `destroys` or `credentials`.',
  )
  .refine(
    ({ when, trusted_fields }) => !(when && trusted_fields),
    'cannot have both `when` and `trusted_fields`. Put `when` inside the field.',
  );

function withChoice(field: TrustedField): TrustedField {
  const isId = field.generated || field.named_by !== undefined || namesId(field.field);
  return isId ? { ...field, choice: field.choice ?? 'user' } : field;
}

/** What a label leaves unsaid is settled before it is signed, and on the safe side. */
export function withSafeDefaults(label: ToolLabel): ToolLabel {
  const { when, traits, trusted_result, trusted_fields } = label;
  const isSettled = when || trusted_result || traits.includes('untrusted');
  return {
    ...label,
    ...(!isSettled && { traits: ['untrusted', ...traits], trusted_result: false }),
    ...(trusted_fields && { trusted_fields: trusted_fields.map(withChoice) }),
  };
}

/** Top-level keys of the mandate file. Each schema yields its key's signed form. */
export function provenanceSection(_fields: Fields) {
  return {
    provenance: word(...provenanceModes)
      .optional()
      .describe('Default: values when `tools` has labels, otherwise off.'),
    tools: z
      .array(toolLabel)
      .transform((labels): ToolLabel[] => labels.flatMap((label) => label.tool.map((tool) => ({ ...label, tool }))))
      .optional(),
    trusted_values: many(text).optional(),
    plan: word('required').optional(),
    fence: z.boolean().optional(),
  } satisfies z.ZodRawShape;
}
