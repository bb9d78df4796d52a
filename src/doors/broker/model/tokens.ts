// How many tokens a request may use, and what tokens cost.
import { amountOf, type Decimal, decimal, isJsonList, isJsonObject, type Json } from '../../../core/operation/index.js';
import { type ModelPrice, matchesPattern } from '../../../core/pure.js';
import { snake } from './remote.js';

/** The four kinds do not overlap. */
export type Tokens = Readonly<Record<keyof ModelPrice, number>>;

export const noTokens: Tokens = { input: 0, output: 0, cache_read: 0, cache_write: 0 };

/** For a request that sets no bound: the most that today's largest models write. */
const longestAnswer = 128_000;
/** What a provider adds around a conversation, such as its prompt for tools. */
const framing = 1000;
const perImage = 5000;

/** A token is at least one byte. Encoded media are far longer than the tokens that they become. */
function mostInput(value: Json, key = ''): number {
  if (isJsonList(value)) return value.reduce((sum: number, item) => sum + mostInput(item) + 1, 0);
  if (isJsonObject(value))
    return Object.entries(value).reduce((sum, [name, field]) => sum + name.length + mostInput(field, name), 0);
  const text = String(value);
  const isMedia = key === 'data' ? /^[\w+/=-]+$/.test(text) : /^(\w+_)?(url|data)$/.test(key) && /^data:/.test(text);
  return isMedia ? perImage + Math.ceil(text.length / 100) : Buffer.byteLength(text);
}

/** The request's settings, wherever a provider keeps them. */
function* settingsOf(value: Json): Generator<[string, Json]> {
  for (const [name, field] of isJsonObject(value) ? Object.entries(value) : []) {
    if (/^(request|generation_config)$/.test(snake(name))) yield* settingsOf(field);
    else yield [snake(name), field];
  }
}

export function mostTokens(request: Json, writes: boolean): Tokens {
  const settings = [...settingsOf(request)];
  const largest = (names: RegExp): number =>
    Math.max(0, ...settings.map(([name, value]) => (names.test(name) ? (amountOf(value)?.toNumber() ?? 0) : 0)));
  const each = largest(/^max_((output|completion)_)?tokens$/) || longestAnswer;
  const answers = largest(/^(n|best_of|candidate_count)$/) || 1;
  return { ...noTokens, input: framing + mostInput(request), output: writes ? Math.ceil(each * answers) : 0 };
}

export const totalOf = (tokens: Tokens): Decimal => decimal(String(Object.values(tokens).reduce((a, b) => a + b)));

export function dollarsFor(tokens: Tokens, price: ModelPrice): Decimal {
  const kinds = Object.keys(noTokens) as (keyof Tokens)[];
  const parts = kinds.map((kind) => decimal(price[kind]).times(tokens[kind]));
  return parts.reduce((a, b) => a.plus(b)).times('1e-6');
}

/** Of the patterns that match, the one with the most letters is meant. */
export function priceOf(prices: Readonly<Record<string, ModelPrice>>, model: string): ModelPrice | undefined {
  const letters = (pattern: string): number => pattern.replaceAll('*', '').length;
  const [best] = Object.keys(prices)
    .filter((pattern) => matchesPattern(pattern, model))
    .sort((a, b) => letters(b) - letters(a));
  return best === undefined ? undefined : prices[best];
}
