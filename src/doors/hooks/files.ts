import { readFileSync } from 'node:fs';
import { isJsonObject, type JsonObject, parseJson } from '../../core/operation/index.js';

/** A file that is missing or malformed sets nothing. */
export function settingsIn(file: string): JsonObject {
  try {
    const value = parseJson(new TextDecoder().decode(readFileSync(file)));
    return isJsonObject(value) ? value : {};
  } catch {
    return {};
  }
}
