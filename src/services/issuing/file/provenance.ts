import { z } from 'zod';
import { provenanceModes, type ToolLabel, traitNames } from '../../../core/pure.js';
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
  })
  .refine(
    ({ when, trusted_fields }) => !(when && trusted_fields),
    'cannot have both `when` and `trusted_fields`. Put `when` inside the field.',
  );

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
