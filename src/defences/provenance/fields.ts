import { parse as parseYaml } from 'yaml';
import {
  ExactNumber,
  isJsonList,
  isJsonObject,
  type JsonObject,
  limit,
  parseJson,
} from '../../core/operation/index.js';
import { matchesPattern, type ToolLabel, type TrustedField } from '../../core/pure.js';
import type { FoundValue } from './echo.js';
import { linksIn } from './links.js';
import { payloadsOf } from './results.js';

function parsed(payload: unknown, format: NonNullable<ToolLabel['result']>): unknown {
  if (typeof payload !== 'string') return payload;
  // A longer text confers no trust. YAML is slow to parse.
  if (payload.length * (format === 'yaml' ? 4 : 1) > limit('trusted_result_characters')) return undefined;
  if (format === 'text') return payload;
  try {
    // The failsafe schema keeps every value as written: 007 stays 007.
    return format === 'json'
      ? parseJson(payload)
      : parseYaml(payload, { schema: 'failsafe', maxAliasCount: 0, logLevel: 'error' });
  } catch {
    // Text that is not in the promised format has no fields, and so no trusted ones.
    return undefined;
  }
}

function scalarText(value: unknown): string | undefined {
  return typeof value === 'string' || typeof value === 'number' || value instanceof ExactNumber
    ? String(value)
    : undefined;
}

function meets(parent: JsonObject | undefined, when: TrustedField['when']): boolean {
  return Object.entries(when ?? {}).every(([key, patterns]) => {
    const text = scalarText(parent?.[key]);
    return text !== undefined && patterns.some((pattern) => matchesPattern(pattern, text));
  });
}

function* textsAt(root: unknown, { field, when }: TrustedField): Generator<string> {
  const keys = field.split('.').filter(Boolean);
  function* walk(value: unknown, parent: JsonObject | undefined, at: number, depth: number): Generator<string> {
    const key = keys[at];
    if (depth > limit('json_depth')) return;
    if (isJsonList(value)) for (const element of value) yield* walk(element, parent, at, depth + 1);
    else if (key === undefined) {
      const text = scalarText(value);
      if (text !== undefined && meets(parent, when)) yield text;
    } else if (isJsonObject(value)) {
      for (const member of key === '*' ? Object.values(value) : [value[key]])
        yield* walk(member, value, at + 1, depth + 1);
    }
  }
  yield* walk(root, undefined, 0, 0);
}

const takers: Record<TrustedField['take'], (text: string) => string[]> = {
  value: (text) => [text],
  lines: (text) => text.split('\n'),
  links: linksIn,
};

/** The values in those fields of a result that, by the mandate's word, outsiders cannot set. */
export function trustedFieldsOf(result: unknown, label: ToolLabel): FoundValue[] {
  if (!label.trusted_fields || (isJsonObject(result) && result.isError === true)) return [];
  const roots = payloadsOf(result).map((payload) => parsed(payload, label.result ?? 'json'));
  return label.trusted_fields.flatMap((field) =>
    [...textsAt(roots, field)]
      .flatMap(takers[field.take])
      .map((text) => ({ value: text.trim(), for: field.for, generated: field.generated }))
      .filter(({ value }) => value !== ''),
  );
}
