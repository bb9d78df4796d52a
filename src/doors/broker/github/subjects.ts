// What a request to GitHub is about, where its path does not say.
import { Kind, parse, type SelectionSetNode } from 'graphql';
import { isJsonList, isJsonObject, type Json, type JsonObject } from '../../../core/operation/index.js';

/** Stands for a repository that could be any. */
export const anyRepository = '*';

export interface Subjects {
  readonly names: string[];
  /** Of objects, whose repositories only GitHub knows. */
  readonly ids: Json[];
}

const each = (value: Json | undefined): readonly Json[] => (isJsonList(value) ? value : [value ?? null]);

/** A search is held to its `repo:` terms, unless another term or an alternative widens it. */
export function searched(query: Json | undefined): string[] {
  const terms = typeof query === 'string' && !query.includes('\\') ? query.replace(/"[^"]*"/g, '""') : '';
  const names = [...terms.matchAll(/(?<![^\s(])repo:([^\s)]*)/gi)].map(([, name]) => name ?? '');
  const isWidened = /\b(OR|NOT)\b|-\(/.test(terms) || /\b(org|user|owner|enterprise):/i.test(terms);
  return names.length === 0 || isWidened ? [anyRepository] : names;
}

export function subjectsOf({ query, mutation, arguments: given }: JsonObject): Subjects {
  const usesOf = (field: Json): JsonObject[] =>
    each(isJsonObject(given) ? given[String(field)] : null).map((use) => (isJsonObject(use) ? use : {}));
  const subjects: Subjects = { names: [], ids: [] };
  for (const field of each(query)) {
    for (const use of usesOf(field)) {
      if (field === 'repository') subjects.names.push(`${use.owner}/${use.name}`);
      if (field === 'search') subjects.names.push(...searched(use.query));
      if (field === 'node' || field === 'nodes') subjects.ids.push(...each(use.id ?? use.ids));
    }
  }
  for (const { input } of mutation ? each(mutation).flatMap(usesOf) : []) {
    const named = Object.entries(isJsonObject(input) ? input : {}).filter(
      ([key, id]) => /^(id|(?!clientMutation|issueType)\w+Id|inReplyTo)$/.test(key) && id !== null,
    );
    if (named.length === 0 || (isJsonObject(input) && (input.subIssueUrl || input.agentAssignment)))
      subjects.names.push(anyRepository);
    subjects.ids.push(...named.map(([, id]) => id));
  }
  return subjects;
}

/** The fields with fields of their own that a document opens, but for its top ones and, the viewer's aside, theirs. */
export function objectsIn(document: string): string[] {
  const { definitions } = parse(document, { noLocation: true });
  const fragments = new Map(
    definitions.flatMap((one) => (one.kind === Kind.FRAGMENT_DEFINITION ? [[one.name.value, one]] : [])),
  );
  const [found, read] = [new Set<string>(), new Set<string>()];
  function walk(set: SelectionSetNode | undefined, depth: number): void {
    for (const one of set?.selections ?? []) {
      if (one.kind === Kind.INLINE_FRAGMENT) walk(one.selectionSet, depth);
      else if (one.kind === Kind.FRAGMENT_SPREAD) {
        if (read.size < read.add(`${depth} ${one.name.value}`).size)
          walk(fragments.get(one.name.value)?.selectionSet, depth);
      } else if (one.selectionSet) {
        const { value: name } = one.name;
        // An owner's `repository(name:)` is any of theirs, where an issue's `repository` is its own.
        const picks = /^(repository|issue|pullRequest|organization|project)$/.test(name) && one.arguments?.length;
        if (depth === 2) found.add(picks ? `${name}(…)` : name);
        walk(one.selectionSet, name === 'viewer' ? 2 : Math.min(depth + 1, 2));
      }
    }
  }
  for (const one of definitions) if (one.kind === Kind.OPERATION_DEFINITION) walk(one.selectionSet, 0);
  return [...found].sort();
}
