// How a value of a record meets an argument: exactly, and in its type.
import { amountOf, type Decimal, decimal, type Json, numberOf } from '../../core/operation/index.js';
import { compileLookup, hashedKey, soleValue } from '../../core/pure.js';

/** What is remembered of a field. Its text is not, since it may be personal and only has to be recognised. */
export interface Field {
  /** The fingerprint of each of its values. */
  readonly prints: readonly string[];
  /** Whether it has exactly one value. */
  readonly sole?: boolean;
  readonly amount?: string;
  /** The type of argument that the amount can bound. A register's cell has no type, and bounds both. */
  readonly type?: 'number' | 'text';
}

export interface Evidence {
  readonly fields: Readonly<Record<string, Field>>;
  /** The receipt that it comes from. Facts have none. */
  readonly receipt?: number;
}

/** Null, an empty text, a list and an object have none, and so are the same as nothing. */
export function fingerprint(value: Json | undefined): string | undefined {
  const isPlain = (typeof value === 'string' && value !== '') || typeof value === 'boolean';
  const number = isPlain ? undefined : numberOf(value)?.toFixed();
  return isPlain || number ? hashedKey(number ? [number] : value).slice(0, 32) : undefined;
}

const quantityOf = (value: Json | undefined): Decimal | undefined => numberOf(value) ?? amountOf(value);
const typeOf = (value: Json | undefined): Field['type'] => (typeof value === 'string' ? 'text' : 'number');

/** The named fields of a result or of the facts. Only those that are `bounds` keep their amount. */
export function fieldsIn(root: Json | undefined, paths: Iterable<string>, bounds?: ReadonlySet<string>) {
  const fields: [string, Field][] = [];
  for (const path of paths) {
    const found = compileLookup(path)(root);
    const sole = soleValue(found);
    const prints =
      found.blocked || found.lookalike !== undefined ? [] : found.values.flatMap((value) => fingerprint(value) ?? []);
    const amount = bounds?.has(path) === false ? undefined : quantityOf(sole)?.toFixed();
    if (prints.length > 0)
      fields.push([path, { prints, sole: sole !== undefined, ...(amount && { amount, type: typeOf(sole) }) }]);
  }
  return Object.fromEntries(fields);
}

export const fieldOf = ({ fields }: Evidence, path: string): Field | undefined =>
  Object.hasOwn(fields, path) ? fields[path] : undefined;

/** The field as a bound on this value, if both are amounts of one type. */
export function boundOn(value: Json, field: Field | undefined): Decimal | undefined {
  const fits = field?.amount !== undefined && (field.type ?? typeOf(value)) === typeOf(value);
  return fits ? decimal(field.amount) : undefined;
}

export const passes = {
  same_as: (value: Json, field: Field): boolean => field.sole === true && field.prints[0] === fingerprint(value),
  one_of: (value: Json, field: Field): boolean => field.prints.includes(fingerprint(value) ?? ''),
  at_most: (value: Json, field: Field): boolean => compares(value, field, 'lte'),
  at_least: (value: Json, field: Field): boolean => compares(value, field, 'gte'),
};

function compares(value: Json, field: Field, how: 'lte' | 'gte'): boolean {
  const bound = boundOn(value, field);
  return bound !== undefined && quantityOf(value)?.[how](bound) === true;
}
