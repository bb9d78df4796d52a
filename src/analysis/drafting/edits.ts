import { isJsonList, isJsonObject, type Json, numberFromText } from '../../core/operation/index.js';
import { type CallRule, formatDuration, type Mandate, type Period, type Reference } from '../../core/pure.js';

export type Place = readonly (string | number)[];

/** A change to a mandate's signed form. With no value, it removes what is there. */
export interface Edit {
  readonly path: Place;
  readonly value?: unknown;
}

/** `allow_calls[2]` and `coding.write`, as a verdict names them. */
export function placeOf(rule: string): Place {
  const steps = rule
    .split(/[.[\]]+/)
    .filter(Boolean)
    .map((step) => (/^\d+$/.test(step) ? Number(step) : step));
  return steps[0] === 'coding' ? steps : ['scope', ...steps];
}

export const valueAt = (root: unknown, path: Place): unknown =>
  path.reduce<unknown>((value, step) => (value as Record<string | number, unknown> | undefined)?.[step], root);

/** Copies each object on the way once, however many edits pass through it. */
export function withEdits(mandate: Mandate, edits: readonly Edit[]): Mandate {
  const copies = new Set<unknown>();
  const edited = (root: unknown, [step, ...rest]: Place, value: unknown): unknown => {
    if (step === undefined) return value;
    const member = edited(valueAt(root, [step]), rest, value);
    if (typeof step === 'number')
      return (root as unknown[]).toSpliced(step, 1, ...(member === undefined ? [] : [member]));
    const copy = copies.has(root) ? root : { ...(root as object) };
    copies.add(copy);
    return Object.defineProperty(copy, step, { value: member, enumerable: true, writable: true, configurable: true });
  };
  return edits.reduce((terms, { path, value }) => edited(terms, path, value) as Mandate, mandate);
}

const referenceText = ({ source, field }: Reference): string => `${source}.${field}`;

/** A rule's terms about records are signed together. This puts each back where the file has it. */
function withRecordsInPlace({
  records: { after, tests = [], once_per, total, approval } = {},
  ...rule
}: CallRule): object {
  const args = Object.entries(rule.args ?? {}).map(([name, terms]) => {
    const written: Record<string, unknown> = { ...terms };
    for (const one of tests.filter(({ arg }) => arg === name))
      written[one.test] = one.test in written ? [written[one.test], referenceText(one)].flat() : referenceText(one);
    return [name, written];
  });
  const sum = <Sum extends { by: readonly string[] }>(one: Sum) => ({
    ...one,
    by: one.by.length > 0 ? one.by : undefined,
  });
  return {
    ...rule,
    after,
    args: rule.args && Object.fromEntries(args),
    once_per,
    total: total?.map(({ at_most: most, ...rest }) => ({
      ...sum(rest),
      at_most: typeof most === 'string' ? numberFromText(most) : referenceText(most),
    })),
    approval: approval ? { ...rule.approval, ...sum(approval) } : rule.approval,
  };
}

/** A part of the signed form, as a person writes it in the file. */
export function fileForm(value: unknown, path: Place): Json {
  const [key, parent, grandparent] = path.toReversed();
  const isArgument = parent === 'args' && typeof grandparent === 'number';
  if (isJsonList(value)) return value.map((element, at) => fileForm(element, [...path, at]));
  if (!isJsonObject(value)) {
    if ((key === 'per' || key === 'within') && typeof value === 'number') return formatDuration(value);
    return typeof value === 'string' && /^(min|max|cap|amount|above)$/.test(String(key))
      ? numberFromText(value)
      : (value as Json);
  }
  if (parent === 'in' && typeof value.number === 'string') return numberFromText(value.number);
  if (parent === 'allow_calls' && value.records)
    return fileForm(withRecordsInPlace(value as unknown as CallRule), path);
  if (key !== 'args' && value.calendar) {
    const { calendar, ...others } = value as unknown as Period;
    return fileForm({ ...others, per: `calendar ${calendar?.unit}`, zone: calendar?.zone }, path);
  }
  const isDefault = (name: string, member: Json): boolean =>
    !isArgument && ((name === 'decimals' && member === 0) || (name === 'approvers' && member === 1));
  const { spends_nothing, ...rest } = value;
  const written = spends_nothing === true ? { ...rest, spend: 'none' } : value;
  const members = Object.entries(written).filter(([name, member]) => member !== undefined && !isDefault(name, member));
  if (members.length === 0 && (isArgument || key === 'approval')) return isArgument ? 'any' : 'required';
  const toolFirst = members.sort(([a], [b]) => Number(b === 'tool') - Number(a === 'tool'));
  return Object.fromEntries(toolFirst.map(([name, member]) => [name, fileForm(member, [...path, name])]));
}
