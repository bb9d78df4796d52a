// What a session remembers of the results that rules refer to.
import type { Scope, SettledCall, Steps, View } from '../../core/index.js';
import { isJsonList, isJsonObject, type Json, limit, type Operation, parseJson } from '../../core/operation/index.js';
import {
  compile,
  compileLookup,
  type EarlierCall,
  hashedKey,
  isErrorResult,
  type Mandate,
  matchesPattern,
  putRow,
  soleValue,
  table,
} from '../../core/pure.js';
import { payloadsOf } from '../provenance/results.js';
import { type Wanted, wantedBy } from './terms.js';
import { type Evidence, fieldsIn, fingerprint } from './values.js';

interface Seen extends Evidence {
  readonly time: number;
}

/** By session, look-up and the value of its anchor. The latest is first. */
const lookUps = table<{ readonly until: number; readonly seen: readonly Seen[] }>({
  name: 'look-up',
  retention: 'for kept_ms, or the longest `within`',
  isSpent: ({ until }, { now }) => until <= now,
  unprotected: 'A row holds only results that the session really had, each with its time. Losing one refuses.',
});

const keyOf = ({ mandate, session }: Scope, { tool, server }: EarlierCall, anchor?: string, print?: string): string =>
  hashedKey(mandate.name, session, tool, server, anchor, print);

export async function resultsOf(
  view: View,
  scope: Scope,
  call: EarlierCall,
  anchor?: string,
  print?: string,
): Promise<Evidence[]> {
  const row = await view.get(lookUps, keyOf(scope, call, anchor, print));
  return row?.seen.filter(({ time }) => view.now - time < (call.within ?? limit('kept_ms'))) ?? [];
}

function parsed(payload: unknown): Json {
  if (typeof payload !== 'string') return payload as Json;
  try {
    return payload.length <= limit('trusted_result_characters') ? parseJson(payload) : false;
  } catch {
    // A plain value, in which no field is found.
    return false;
  }
}

/** The data of a result: as it is, as JSON text, or in MCP's envelope, which can hold it both ways. */
function dataIn(result: unknown): Json[] {
  const data = parsed(result);
  // A host's hook gives the blocks without their envelope.
  const isBlocks =
    isJsonList(data) &&
    data.length > 0 &&
    data.every((block) => isJsonObject(block) && block.type === 'text' && typeof block.text === 'string');
  const whole = isBlocks ? { content: data } : data;
  if (isErrorResult(whole)) return [];
  if (!isJsonObject(whole) || !isJsonList(whole.content)) return [whole];
  const { structuredContent, ...rest } = whole;
  return [...(structuredContent === undefined ? [] : [structuredContent]), payloadsOf(rest).map(parsed)];
}

/** A caller that is not believed gives no result, and an MCP server that asks a question has not answered yet. */
const hasAnswered = ({ status, result }: SettledCall['outcome']): boolean =>
  status === 'done' && result !== undefined && !(isJsonObject(result) && result.resultType === 'input_required');

interface Finding {
  readonly key: string;
  readonly within: number;
  readonly each: Evidence['fields'][];
}

/** The newest that fit. A call that needs one of the others is told to look again. */
function fitting(seen: readonly Seen[]): Seen[] {
  const texts = new Set<string>();
  let room = limit('kept_bytes');
  return seen.filter(({ fields }) => {
    const text = JSON.stringify(fields);
    if (texts.has(text)) return false;
    texts.add(text);
    room -= text.length;
    return room >= 0;
  });
}

type Found = { readonly findings: readonly Finding[]; readonly kept?: Record<string, Json> };

function keptOf(data: readonly Json[], paths: readonly string[]): Record<string, Json> {
  const valueAt = (path: string): Json => {
    const value = data.map((root) => soleValue(compileLookup(path)(root))).find((one) => fingerprint(one)) ?? null;
    return typeof value === 'string' && value.length > limit('refusal_bytes') ? { characters: value.length } : value;
  };
  return Object.fromEntries(paths.map((path) => [path, valueAt(path)]));
}

/** The look-ups that a call is, and the fields of its result that are kept. */
export function usesOf({ tool, context }: Operation, mandate: Mandate): { wanted: Wanted[]; keep: string[] } {
  const wanted = wantedBy(mandate).filter(
    (one) => matchesPattern(one.tool, tool) && (one.server === undefined || one.server === context.server),
  );
  const { allow } = compile(mandate).rulesMet(tool, context);
  return { wanted, keep: allow.flatMap(({ rule }) => rule.keep ?? []) };
}

export const outcome: Steps<SettledCall, Found, { now: number; earlier: (readonly Seen[])[] }> = {
  observe({ operation, outcome }, scope) {
    const { wanted, keep } = usesOf(operation, scope.mandate);
    const data = wanted.length + keep.length > 0 && hasAnswered(outcome) ? dataIn(outcome.result) : [];
    const findings = new Map<string, Finding>();
    for (const one of wanted) {
      for (const fields of data.map((root) => fieldsIn(root, one.fields, one.bounds))) {
        const anchor = one.anchor === undefined ? undefined : fields[one.anchor];
        if (one.anchor !== undefined && !anchor?.sole) continue;
        const key = keyOf(scope, one, one.anchor, anchor?.prints[0]);
        findings.set(key, { key, within: one.within, each: [...(findings.get(key)?.each ?? []), fields] });
      }
    }
    const kept = keep.length > 0 && data.length > 0 ? keptOf(data, keep) : undefined;
    return { found: { findings: [...findings.values()], kept } };
  },
  async load({ found }, _, view) {
    const earlier = [];
    for (const { key } of found.findings) earlier.push((await view.get(lookUps, key))?.seen ?? []);
    return { now: view.now, earlier };
  },
  kept: ({ found }) => found.kept,
  record: ({ found, receipt }, { now, earlier }) =>
    found.findings.map(({ key, within, each }, at) =>
      putRow(lookUps, key, {
        until: now + Math.max(within, limit('kept_ms')),
        seen: fitting([...each.map((fields) => ({ fields, receipt, time: now })), ...(earlier[at] ?? [])]),
      }),
    ),
};
