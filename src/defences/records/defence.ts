// Holds a call to the terms of its rules that speak of records: earlier results, facts, registers and running sums.
import type { Defence, Scope, Steps, View } from '../../core/index.js';
import { type Operation, stricter, type Verdict } from '../../core/operation/index.js';
import { allowedArguments, compile, isAbout, type Mandate, once, type PlacedRule, routingOf } from '../../core/pure.js';
import { recordFrom, type Source, sourcesOf } from './evidence.js';
import { outcome, usesOf } from './look-ups.js';
import { type Counted, counted, objectionTo, sumsOf } from './sums.js';

const name = 'records';

/** The rules that cover the call but for their records. Of each group, one must hold. */
function groupsFor(operation: Operation, mandate: Mandate): PlacedRule[][] {
  const { allow, readings } = compile(mandate).rulesMet(operation.tool, operation.context);
  const spoken = [allow, ...readings].filter((rules) => rules.some(({ rule }) => rule.records));
  const isRouted = spoken.length > 0 && routingOf(mandate, operation) !== undefined;
  const groups = spoken.map((rules) =>
    rules.filter(({ rule }) => !allowedArguments(rule)(operation) && (!isRouted || isAbout(rule, operation))),
  );
  // A rule that has taken over a service's route cannot leave its records to one that has not.
  return isRouted ? groups.flat().map((placed) => [placed]) : groups;
}

/** What one rule makes of the call. */
interface Finding {
  readonly holds: boolean;
  readonly objection?: Verdict;
  readonly cites: readonly number[];
  readonly sums: readonly Counted[];
}

function findingOf(
  operation: Operation,
  { rule }: PlacedRule,
  sources: readonly Source[],
  sums: readonly Counted[],
): Finding {
  const boundBy = (source: string | undefined): Counted[] =>
    sums.filter(({ most }) => (typeof most === 'string' ? '' : most.source) === source);
  const cites: number[] = [];
  for (const source of sources) {
    const found = recordFrom(operation, rule, source, (record) =>
      boundBy(source.name)
        .map((sum) => objectionTo(sum, record))
        .find(Boolean),
    );
    if ('decision' in found) return { holds: found.code === 'record_used', objection: found, cites: [], sums };
    if (found.receipt !== undefined) cites.push(found.receipt);
  }
  return { holds: true, cites, sums };
}

async function find(
  operation: Operation,
  placed: PlacedRule,
  scope: Scope,
  view: View,
): Promise<Finding & { limit?: Verdict }> {
  const wanted = sumsOf(operation, placed.rule, scope.mandate);
  const sums: Counted[] = [];
  for (const sum of 'decision' in wanted ? [] : wanted) sums.push(await counted(view, sum));
  const finding = findingOf(operation, placed, await sourcesOf(operation, placed.rule, scope, view), sums);
  // Like a rate limit, a sum holds for every call that the rest of its rule covers.
  const limits = [
    finding.holds ? finding.objection : undefined,
    ...('decision' in wanted
      ? [wanted]
      : sums.map((sum) => (typeof sum.most === 'string' ? objectionTo(sum) : undefined))),
  ].filter((verdict) => verdict !== undefined);
  const signed = (verdict: Verdict | undefined) => verdict && { ...verdict, layer: name, rule: placed.place };
  return { ...finding, objection: signed(finding.objection), limit: signed(limits[0] && limits.reduce(stricter)) };
}

type Findings = Awaited<ReturnType<typeof find>>[][];

const call: Steps<Operation, PlacedRule[][], Findings, Verdict> = {
  observe: (operation, { mandate }) => ({ found: groupsFor(operation, mandate) }),
  async load(operation, scope, view) {
    const groups: Findings = [];
    for (const rules of operation.found) {
      const group = [];
      for (const placed of rules) group.push(await find(operation, placed, scope, view));
      groups.push(group);
    }
    return groups;
  },
  judge(_, groups) {
    const unmet = groups.map((group) => (group.some(({ holds }) => holds) ? undefined : group[0]?.objection));
    const objections = [...unmet, ...groups.flat().map(({ limit }) => limit)].filter(
      (verdict) => verdict !== undefined,
    );
    return objections[0] && objections.reduce(stricter);
  },
  basis(_, groups) {
    const sums = new Map(
      groups.flat().flatMap(({ sums }) => sums.map(({ account, amount }) => [account, amount] as const)),
    );
    return {
      cites: groups.flat().flatMap(({ cites }) => cites),
      debits: [...sums].map(([account, amount]) => ({ account, amount: amount.toFixed() })),
    };
  },
};

export const records: Defence = {
  name,
  appliesTo: once(({ scope }) => scope.allow_calls.some((rule) => rule.records ?? rule.keep)),
  awaits: (operation, mandate) => Object.values(usesOf(operation, mandate)).some((uses) => uses.length > 0),
  call,
  outcome,
};
