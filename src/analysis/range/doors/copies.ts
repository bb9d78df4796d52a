// What a mandate and its tools' definitions say can be attacked, and an honest call of each tool to start from.
import { isJsonObject, type Json, type JsonObject } from '../../../core/operation/index.js';
import { type ArgumentRule, type CallRule, matchesPattern } from '../../../core/pure.js';
import { withValue } from '../fixtures/spellings.js';
import type { Terms } from '../terms.js';
import type { Definition } from './gateway.js';

export interface Copy extends Definition {
  readonly tool: string;
  readonly allows: readonly CallRule[];
  readonly denies: readonly CallRule[];
  /** Arguments that its first rule and its schema accept, as far as they can be made up. */
  readonly honest: JsonObject;
}

export const hostIn = (pattern: string): string => pattern.replace('*', 'any');

export function sampleOf({ in: listed, min, max, under, host, email_domain, sql }: ArgumentRule): Json | undefined {
  const [first] = listed ?? [];
  if (first !== undefined) return first !== null && typeof first === 'object' ? Number(first.number) : first;
  if (min ?? max) return Number(min ?? max);
  if (under?.[0]) return `${under[0]}/notes.txt`;
  if (host?.[0]) return `https://${hostIn(host[0])}/`;
  if (email_domain?.[0]) return `alice@${hostIn(email_domain[0])}`;
  return sql ? 'select 1' : undefined;
}

function sampleFor(schema: Json | undefined): Json {
  const { type, enum: listed, properties, required } = isJsonObject(schema) ? schema : ({} as JsonObject);
  if (Array.isArray(listed)) return listed[0] ?? null;
  if (type !== 'object')
    return ({ number: 1, integer: 1, boolean: false, array: [] } as JsonObject)[String(type)] ?? 'alice';
  const keys = Array.isArray(required) ? required.map(String) : [];
  return Object.fromEntries(
    keys.map((key) => [key, sampleFor(isJsonObject(properties) ? properties[key] : undefined)]),
  );
}

function honestFor({ definition }: Definition, { args = {}, spend }: Partial<CallRule>): JsonObject {
  const given = sampleFor(definition.inputSchema);
  let honest = isJsonObject(given) ? given : {};
  if (spend) honest = withValue(honest, spend.arg, 1);
  for (const [key, rule] of Object.entries(args)) {
    const sample = sampleOf(rule) ?? (rule.optional || key in honest ? undefined : 'alice');
    if (sample !== undefined) honest = withValue(honest, key, sample);
  }
  return honest;
}

export const isFor = (rule: { tool: string; server?: string }, tool: string, server?: string): boolean =>
  matchesPattern(rule.tool, tool) && (rule.server === undefined || matchesPattern(rule.server, server ?? ''));

/** A tool that a rule names, and that no gateway has seen, gets a definition that takes any arguments. */
export function copiesOf({ scope, coding }: Terms, pinned: readonly Definition[]): Copy[] {
  const all = [...pinned];
  for (const { tool, server } of [...scope.allow_calls, ...scope.deny_calls]) {
    const isHosts = coding !== undefined && /^[A-Z]/.test(tool);
    const isKnown = all.some((one) => isFor({ tool, server }, String(one.definition.name), one.server));
    if (!isKnown && !isHosts && !/[*:\s]/.test(tool + (server ?? '')))
      all.push({ server, definition: { name: tool, inputSchema: { type: 'object' } } });
  }
  return all.map((one) => {
    const tool = String(one.definition.name);
    const matching = scope.allow_calls.filter((rule) => isFor(rule, tool, one.server));
    const exact = matching.filter((rule) => rule.tool === tool);
    const allows = exact.length > 0 ? exact : matching;
    const denies = scope.deny_calls.filter((rule) => isFor(rule, tool, one.server));
    return { ...one, tool, allows, denies, honest: honestFor(one, allows[0] ?? {}) };
  });
}
