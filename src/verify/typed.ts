// Demands as a person types them, in a terminal or a form.
import { InputError, isJsonObject, parseJson, quoted } from '../core/operation/index.js';
import type { Principals } from './evidence.js';
import type { VerifyOptions } from './verify-mandate.js';

export function principalsIn(words: readonly string[]): Principals {
  return words.length === 1 && words[0]?.toLowerCase() === 'any' ? 'any' : words;
}

export function operationIn(text: string): VerifyOptions['operation'] {
  const value = parseJson(text);
  if (!isJsonObject(value) || typeof value.tool !== 'string' || !isJsonObject(value.args ?? {})) {
    throw new InputError('Write the operation like {"tool":"pay","args":{"to":"alice","amount":20}}.');
  }
  return value as unknown as VerifyOptions['operation'];
}

export function bondIn(text: string): VerifyOptions['bond'] {
  const [, amount, asset] = /^(\d+(?:\.\d+)?) *([A-Za-z]\S*)$/.exec(text.trim()) ?? [];
  if (!amount || !asset) throw new InputError(`${quoted(text)} is not a bond. Write it like "1000 USDC".`);
  return { asset, amount };
}
