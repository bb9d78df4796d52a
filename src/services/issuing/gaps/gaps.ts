// The one search for terms that protect nothing. Issuing refuses them; `status` and `doctor` name those already signed.

import { type JsonObject, quoted } from '../../../core/operation/index.js';
import { argumentLists, matchesPattern } from '../../../core/pure.js';
import { argumentSchemas, lackedBy } from '../../../defences/provenance/draft.js';
import type { Gap, Place, Terms } from './gap.js';
import { misspelled } from './misspelled.js';
import { moneyGaps } from './money.js';
import { recordGaps } from './records.js';
import { requestGaps } from './requests.js';

/** What is known of the world in which the terms hold. */
export interface Surroundings {
  exists(path: string): boolean;
  /** The tools whose definitions a gateway has seen. */
  readonly tools?: readonly { readonly tool: string; readonly server?: string; readonly pinned?: JsonObject }[];
}

/** The signed form does not say whether these were written, or came of leaving something out. */
function* blanks({ provenance, tools, strict_labels, scope }: Terms): Generator<Gap> {
  if (tools?.length && (provenance ?? 'off') !== 'off' && !strict_labels) {
    const cause =
      'was signed when a result counted as trusted unless labelled, and an effect with no destination ran unasked. `mandate issue FILE` signs it with the safe defaults, and names the labels that would remove a question.';
    yield { path: ['tools'], cause, mayBeMeant: true };
  }
  if (tools?.length && (provenance ?? 'off') === 'off') {
    const cause = 'is off, so the labels under `tools` hold no call back. Write `provenance: values`.';
    yield { path: ['provenance'], cause, mayBeMeant: true };
  }
  for (const [at, { args = {} }] of scope.deny_calls.entries()) {
    for (const [argument, tests] of Object.entries(args)) {
      if (!tests.in?.includes(null)) continue;
      const cause = 'lists null, which is how YAML reads a value that begins with #. Put such a value in quotes.';
      yield { path: ['scope', 'deny_calls', at, 'args', argument], cause, mayBeMeant: true };
    }
  }
}

/** One entry may serve several tools, so an argument is missed only when none of them has it. */
function* lackedArguments({ tools = [], scope }: Terms, seen: NonNullable<Surroundings['tools']>): Generator<Gap> {
  type Entry = { readonly tool: string; readonly server?: string };
  function* lacked(path: Place, entries: readonly Entry[], named: readonly string[]): Generator<Gap> {
    const known = seen.filter(({ tool, server }) =>
      entries.some((entry) => (entry.server ?? server) === server && matchesPattern(entry.tool, tool)),
    );
    const [first] = known;
    if (!first) return;
    const has = Object.keys(argumentSchemas(first.pinned)).map((name) => quoted(name));
    for (const argument of named.filter((name) => known.every(({ pinned }) => lackedBy(pinned, name)))) {
      const cause = `${quoted(argument)} is no argument of ${quoted(first.tool)}, which has ${has.join(', ')}.`;
      yield { path, cause, mayBeMeant: true };
    }
  }
  for (const key of argumentLists) {
    for (const [at, { [key]: named }] of tools.entries()) {
      const alike = named ? tools.filter((other) => other[key]?.join() === named.join()) : [];
      if (named && alike[0] === tools[at]) yield* lacked(['tools', at, key], alike, named);
    }
  }
  for (const [at, rule] of scope.deny_calls.entries())
    if (!rule.tool.includes('*'))
      yield* lacked(['scope', 'deny_calls', at, 'args'], [rule], Object.keys(rule.args ?? {}));
}

export function gapsIn(terms: Terms, { exists, tools }: Surroundings): Gap[] {
  return [
    ...requestGaps(terms),
    ...misspelled(terms, exists),
    ...moneyGaps(terms),
    ...recordGaps(terms),
    ...blanks(terms),
    ...(tools?.length ? lackedArguments(terms, tools) : []),
  ];
}
