import { isJsonObject, type Json, type JsonObject, type Operation, textsIn } from '../../core/operation/index.js';
import {
  type ArgumentRule,
  type argumentLists,
  type CallRule,
  compile,
  compileLookup,
  compileTests,
  type Mandate,
  type ToolLabel,
  type Trait,
} from '../../core/pure.js';
import { type ArgumentText, type Call, type Destination, hasEffect, isLabelled, labelsFor } from './call.js';
import { withoutCitations } from './cited.js';
import { lackedBy } from './draft.js';
import type { Flow } from './flow.js';
import { linksIn, withoutFileNames } from './links.js';
import { namesFile, namesTitle } from './names.js';
import { fetchOf } from './pages.js';
import { unlistedDestinations } from './unlisted.js';

const everything: readonly Trait[] = ['untrusted', 'sensitive', 'changes', 'sends', 'destroys', 'credentials'];

type ArgumentList = (typeof argumentLists)[number];

function flowsOf({ context }: Operation): Flow[] {
  return Object.values(context.layers ?? {}).flatMap((found) =>
    isJsonObject(found) && isJsonObject(found.flow) ? [found.flow as Flow] : [],
  );
}

/** The real paths that the defences found the call to read or write. */
export function pathsOf(operation: Operation, access: 'reads' | 'writes'): string[] {
  return flowsOf(operation).flatMap((flow) => flow[access] ?? []);
}

export function traitsOf(mandate: Mandate, operation: Operation): Set<Trait> {
  const labels = labelsFor(mandate, operation);
  if (!isLabelled(labels)) return new Set(everything);
  return new Set([...labels, ...flowsOf(operation)].flatMap(({ traits }) => traits ?? []));
}

/** The values of the arguments that the labels list under one key. */
export function argumentsIn(
  labels: readonly ToolLabel[],
  list: ArgumentList,
  { args }: Operation,
): { argument: string; value: Json }[] {
  return labels
    .flatMap((label) => label[list] ?? [])
    .flatMap((argument) => compileLookup(argument)(args).values.map((value) => ({ argument, value })));
}

function satisfies(terms: ArgumentRule, value: Json, { context }: Operation): boolean {
  return compileTests(terms, 'allow').every((test) => test.judge(value, context) === true);
}

/** Each value is judged by itself, so one list may mix colleagues with someone whom the prompt named. */
function vouchFor(
  rules: readonly CallRule[],
  argument: string,
  value: Json,
  operation: Operation,
): Destination['vouched'] {
  const met = rules.filter(({ args, trusted }) => {
    const terms = args?.[argument];
    const vouches = terms?.in || (trusted && (terms?.under || terms?.host || terms?.email_domain));
    return terms && vouches && satisfies(terms, value, operation);
  });
  if (met.length === 0) return undefined;
  return met.some(({ trusted }) => trusted) ? 'trusted' : 'listed';
}

function linksSent(mandate: Mandate, operation: Operation, destinations: readonly Destination[]): string[] {
  // Where a download is saved goes to nobody, although `kit.zip` and `notes.md` end as host names do.
  const saved = labelsFor(mandate, operation).flatMap(({ writes = [] }) => writes);
  const sent = Object.fromEntries(Object.entries(operation.args).filter(([name]) => !saved.includes(name)));
  const judged = new Set(destinations.map(({ text }) => text));
  const host = mandate.scope.allow_calls
    .flatMap((rule) => (rule.trusted ? Object.values(rule.args ?? {}) : []))
    .flatMap((terms) => terms.host ?? []);
  const texts = [...textsIn(withoutCitations({ ...operation, args: sent }), true)];
  const links = new Set(texts.filter((text) => !judged.has(text)).flatMap(linksIn));
  const attached = Object.keys(sent).flatMap((name) => (namesFile(name) ? [...textsIn(sent[name])] : []));
  return withoutFileNames([...links], attached).filter((link) => !satisfies({ host }, link, operation));
}

/** A label whose destinations the tool does not have is misspelled, and must not pass for a call that has none. */
function fitsDefinition({ destinations = [] }: ToolLabel, definition: JsonObject | undefined): boolean {
  return destinations.length === 0 || destinations.some((path) => !lackedBy(definition, path));
}

export function describeCall(mandate: Mandate, operation: Operation): Call {
  const { tool, args, context } = operation;
  const labels = labelsFor(mandate, operation);
  const flows = flowsOf(operation);
  const rules = compile(mandate)
    .rulesFor(tool, context.server)
    .allow.map(({ rule }) => rule);
  const texts = (list: ArgumentList): ArgumentText[] =>
    argumentsIn(labels, list, operation).flatMap(({ argument, value }) =>
      [...textsIn(value)].map((text) => ({ argument, text })),
    );

  const listed = labels.flatMap((label) => label.destinations ?? []);
  const files = labels.flatMap(({ reads = [], writes = [] }) => [...reads, ...writes]);
  const unlisted = labels.some((label) => label.destinations)
    ? unlistedDestinations(args, listed).filter(({ argument }) => !files.includes(argument))
    : [];
  const destinations: Destination[] = [
    ...[...argumentsIn(labels, 'destinations', operation), ...unlisted].flatMap(({ argument, value }) => {
      const vouched = vouchFor(rules, argument, value, operation);
      // An object can name its recipients by its keys.
      return [...textsIn(value, true)].filter(Boolean).map((text) => ({ argument, text, vouched }));
    }),
    ...flows.flatMap((flow) => flow.destinations ?? []).map((text) => ({ text })),
  ];
  const unclear = labels
    .flatMap((label) =>
      [label.destinations, label.user_words, label.not_copied, label.writes].flatMap((list) => list ?? []),
    )
    .find((argument) => {
      const { blocked, lookalike } = compileLookup(argument)(args);
      return blocked || lookalike !== undefined;
    });
  const declared = [...labels.filter((label) => fitsDefinition(label, context.definition)), ...flows];
  const traits = traitsOf(mandate, operation);
  const isStrict = mandate.strict_labels === true;
  const effects = isStrict && destinations.length === 0 ? labels.filter((one) => hasEffect(new Set(one.traits))) : [];
  // With no destination to prove, a title is what content would have such a call say.
  const titles = effects.length > 0 ? Object.keys(args).filter(namesTitle) : [];
  const saved = labels.flatMap(({ writes = [] }) => writes);
  return {
    tool,
    server: context.server,
    isStrict,
    isAimless: effects.some(({ harmless }) => !harmless),
    labelled: isLabelled(labels),
    traits,
    fetch: fetchOf(operation, traits, destinations, flows, saved),
    destinations: declared.some((said) => said.destinations) ? destinations : undefined,
    unclear,
    lacked: listed.filter((path) => lackedBy(context.definition, path)),
    links: labels.some(({ traits }) => traits.includes('sends')) ? linksSent(mandate, operation, destinations) : [],
    userWords: texts('user_words'),
    notCopied: [
      ...texts('not_copied'),
      ...titles.flatMap((argument) => [...textsIn(args[argument])].map((text) => ({ argument, text }))),
    ],
  };
}
