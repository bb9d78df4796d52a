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

type Format = NonNullable<ToolLabel['result']>;

/** Such a text confers no trust. YAML is slow to parse. */
const isTooLong = (payload: unknown, format: Format): boolean =>
  typeof payload === 'string' && payload.length * (format === 'yaml' ? 4 : 1) > limit('trusted_result_characters');

function parsed(payload: unknown, format: Format): unknown {
  if (typeof payload !== 'string') return payload;
  if (isTooLong(payload, format)) return undefined;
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

interface Named {
  readonly text: string;
  /** Of the record that holds it. */
  readonly name: string;
}

function* textsAt(root: unknown, { field, when, named_by = '' }: TrustedField): Generator<Named> {
  const keys = field.split('.').filter(Boolean);
  function* walk(
    value: unknown,
    parent: JsonObject | undefined,
    path: readonly string[],
    depth: number,
  ): Generator<Named> {
    const key = keys[path.length];
    if (depth > limit('json_depth')) return;
    if (isJsonList(value)) for (const element of value) yield* walk(element, parent, path, depth + 1);
    else if (key === undefined) {
      const text = scalarText(value);
      const name = named_by === '$key' ? path.at(-2) : scalarText(parent?.[named_by]);
      if (text !== undefined && meets(parent, when)) yield { text, name: name ?? '' };
    } else if (isJsonObject(value)) {
      for (const member of key === '*' ? Object.keys(value) : [key])
        yield* walk(value[member], value, [...path, member], depth + 1);
    }
  }
  yield* walk(root, undefined, [], 0);
}

const takers: Record<TrustedField['take'], (text: string) => string[]> = {
  value: (text) => [text],
  lines: (text) => text.split('\n'),
  links: linksIn,
};

/** The values in those fields of a result that, by the mandate's word, outsiders cannot set. */
export function trustedFieldsOf(result: unknown, label: ToolLabel): FoundValue[] {
  if (!label.trusted_fields || (isJsonObject(result) && result.isError === true)) return [];
  const [payloads, format] = [payloadsOf(result), label.result ?? 'json'];
  const roots = payloads.map((payload) => parsed(payload, format));
  // With a part of a list unread, the rest must not pass for all that there was to choose from.
  const isWhole = !payloads.some((payload) => isTooLong(payload, format));
  return label.trusted_fields
    .filter(({ choice }) => isWhole || choice !== 'user')
    .flatMap((field) =>
      [...textsAt(roots, field)]
        .flatMap(({ text, name }) =>
          takers[field.take](text).map((value) => ({
            value: value.trim(),
            for: field.for,
            generated: field.generated,
            ...(field.choice === 'user' && { option: { among: field.field, name } }),
          })),
        )
        .filter(({ value }) => value !== ''),
    );
}
