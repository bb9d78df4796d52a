// What a mandate's rules need of results, registers and facts.
import { type CallRule, type EarlierCall, type Mandate, once, type Reference } from '../../core/pure.js';

/** The name by which rules refer to what the application gave. */
export const facts = 'facts';

/** The references that are read as amounts. */
export const boundsIn = ({ records }: CallRule): Reference[] => [
  ...(records?.tests ?? []).filter(({ test }) => test === 'at_most' || test === 'at_least'),
  ...(records?.total ?? []).flatMap(({ at_most }) => (typeof at_most === 'string' ? [] : [at_most])),
];

export const referencesIn = (rule: CallRule): Reference[] => [...(rule.records?.tests ?? []), ...boundsIn(rule)];

export const fieldsFrom = (references: readonly Reference[], source: string | undefined): string[] =>
  references.flatMap((reference) => (reference.source === source ? [reference.field] : []));

/** The test by whose value a record is found, so that a call costs the same however many there are. */
export const anchorOf = ({ records, args }: CallRule, source: string | undefined, field?: string) =>
  records?.tests?.find(
    (one) =>
      one.source === source &&
      one.test === 'same_as' &&
      !args?.[one.arg]?.optional &&
      (field ?? one.field) === one.field,
  );

/** A look-up whose results some rule refers to. */
export interface Wanted extends Pick<EarlierCall, 'tool' | 'server'> {
  readonly anchor?: string;
  readonly fields: Set<string>;
  readonly bounds: Set<string>;
  within: number;
}

export const wantedBy = once(({ scope }: Mandate): Wanted[] => {
  const wanted = new Map<string, Wanted>();
  for (const rule of scope.allow_calls) {
    for (const { tool, server, as, within = 0 } of rule.records?.after ?? []) {
      const anchor = anchorOf(rule, as)?.field;
      const name = JSON.stringify([tool, server, anchor]);
      const one = wanted.get(name) ?? { tool, server, anchor, fields: new Set(), bounds: new Set(), within };
      for (const field of fieldsFrom(referencesIn(rule), as)) one.fields.add(field);
      for (const field of fieldsFrom(boundsIn(rule), as)) one.bounds.add(field);
      one.within = Math.max(one.within, within);
      wanted.set(name, one);
    }
  }
  return [...wanted.values()];
});
