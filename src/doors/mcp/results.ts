import {
  frozenJson,
  isJsonList,
  isJsonObject,
  type JsonObject,
  stringifyJson,
  type Verdict,
} from '../../core/operation/index.js';
import { objectAt, type Response } from './wire/message.js';

/** Where a refused call's result carries its verdict, under `_meta`. */
export const verdictKey = 'proof-of-mandate/verdict';

export function textResult(text: string): JsonObject {
  return { content: [{ type: 'text', text }] };
}

/** Any value as a tool result: text as it is, an object as text and as structured content, a tool result unchanged. */
export function toolResult(value: unknown): JsonObject {
  if (typeof value === 'string') return textResult(value);
  const json = frozenJson(value ?? null);
  if (!isJsonObject(json)) return textResult(stringifyJson(json));
  return isJsonList(json.content) ? json : { ...textResult(stringifyJson(json)), structuredContent: json };
}

/** The verdict that a refusal carries. */
export function verdictIn({ result, error }: Response): Verdict | undefined {
  return (result ? objectAt(result, '_meta') : objectAt(error, 'data'))[verdictKey] as Verdict | undefined;
}

export function refusalResult(verdict: Verdict, sentence = verdict.reason): JsonObject {
  return { ...textResult(sentence), isError: true, _meta: { [verdictKey]: frozenJson(verdict) } };
}
