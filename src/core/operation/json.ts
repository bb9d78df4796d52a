import { printParseErrorCode, visit } from 'jsonc-parser';
import { InputError } from './errors.js';
import { describeFault } from './json-fault.js';
import { surveyJson, tooDeep, withoutLongStrings } from './json-survey.js';
import { limit } from './limits.js';

/** A JSON number that a double would change, such as 9007199254740993 or 1.10. It keeps the text as written. */
export class ExactNumber {
  constructor(readonly text: string) {
    if (!/^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/.test(text)) throw new InputError(`${text} is not a JSON number.`);
    Object.freeze(this);
  }

  toString(): string {
    return this.text;
  }
}

export type Json = null | boolean | number | string | ExactNumber | readonly Json[] | JsonObject;
export type JsonObject = { readonly [key: string]: Json };

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

export function isJsonList(value: unknown): value is readonly Json[] {
  return Array.isArray(value);
}

export function numberFromText(text: string): number | ExactNumber {
  const value = Number(text);
  return String(value) === text ? value : new ExactNumber(text);
}

/** Plain assignment to `__proto__` would replace the prototype and hide the key from every check. */
function setKey(object: Record<string, Json>, key: string, value: Json): void {
  if (key === '__proto__') Object.defineProperty(object, key, { value, enumerable: true, writable: true });
  else object[key] = value;
}

function keysIn(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  const members = Object.values(value);
  return members.reduce((sum: number, member) => sum + keysIn(member), Array.isArray(value) ? 0 : members.length);
}

/**
 * Parses strict JSON, keeping every number exact. Duplicate keys are refused: parsers disagree on which wins.
 * A `deepest` of `Infinity` lifts every limit, for text that we stored ourselves around values that met them.
 */
export function parseJson(text: string, deepest = limit('json_depth')): Json {
  const survey = surveyJson(text, deepest, deepest === Infinity ? Infinity : limit('json_values'));
  try {
    // The native parser is many times faster, and is used where it provably loses nothing.
    const value = survey.fitsDoubles ? JSON.parse(text) : undefined;
    if (value !== undefined && keysIn(value) === survey.keys) return value;
  } catch {
    // The exact parser names the fault.
  }
  return parseExactly(text, withoutLongStrings(text, survey));
}

function parseExactly(text: string, scanned: string): Json {
  const stringAt = (offset: number, length: number): string => {
    try {
      return JSON.parse(text.slice(offset, offset + length));
    } catch {
      throw new InputError(`Not valid JSON at character ${offset + 1}: a string is not closed, or is wrongly escaped.`);
    }
  };
  const open: (Json[] | Record<string, Json>)[] = [];
  let key = '';
  let root: Json = null;
  const add = (value: Json): void => {
    const parent = open.at(-1);
    if (!parent) root = value;
    else if (Array.isArray(parent)) parent.push(value);
    else setKey(parent, key, value);
  };
  const enter = (container: Json[] | Record<string, Json>): void => {
    add(container);
    open.push(container);
  };
  visit(
    scanned,
    {
      onObjectBegin: () => enter({}),
      onArrayBegin: () => enter([]),
      onObjectEnd: () => void open.pop(),
      onArrayEnd: () => void open.pop(),
      onObjectProperty(_, offset, length) {
        const name = stringAt(offset, length);
        if (Object.hasOwn(open.at(-1) ?? {}, name)) {
          throw new InputError(`The JSON key ${JSON.stringify(name.slice(0, 80))} appears twice.`);
        }
        key = name;
      },
      onLiteralValue(value, offset, length) {
        if (typeof value === 'number') add(numberFromText(text.slice(offset, offset + length)));
        else add(typeof value === 'string' ? stringAt(offset, length) : value);
      },
      onError(code, offset, _length, line, column) {
        throw new InputError(describeFault(text, printParseErrorCode(code), offset, line, column));
      },
    },
    { disallowComments: true },
  );
  return root;
}

/** One line of JSON Lines. A file that was saved as a list, or indented, is told so. */
export function parseJsonLine(line: string): Json {
  const text = line.trim();
  if (text === '{' || text.startsWith('[')) {
    const filter = text === '{' ? '.' : "'.[]'";
    throw new InputError(`Each line must be one whole JSON object. \`jq -c ${filter} FILE\` rewrites this file so.`);
  }
  if (/\}\r\{/.test(text)) throw new InputError('Its lines end in a bare carriage return. Save it with LF or CRLF.');
  return parseJson(text);
}

function encode(value: unknown, sorted: boolean): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'null';
  if (value instanceof ExactNumber) return value.text;
  if (Array.isArray(value)) return `[${value.map((element) => encode(element, sorted)).join(',')}]`;
  const keys = Object.keys(value);
  let members = '';
  for (const key of sorted ? keys.sort() : keys) {
    const member = (value as Record<string, unknown>)[key];
    if (member !== undefined) members += `${members && ','}${JSON.stringify(key)}:${encode(member, sorted)}`;
  }
  return `{${members}}`;
}

/** Like `JSON.stringify`, but exact numbers are written as they were read. */
export function stringifyJson(value: unknown): string {
  return encode(value, false);
}

/** The encoding that digests are taken over: sorted keys, and each number's exact text. */
export function exactEncoding(value: unknown): string {
  return encode(value, true);
}

/** A deep, frozen copy of a caller's value. Each property is read once, so a getter cannot answer twice. */
export function frozenJson(value: unknown, depth = 0): Json {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value === 'number' && Number.isFinite(value)) return value === 0 ? 0 : value;
  if (typeof value === 'bigint') return numberFromText(value.toString());
  if (value instanceof ExactNumber) return value;
  if (depth >= limit('json_depth')) throw tooDeep(limit('json_depth'));
  if (Array.isArray(value)) return Object.freeze(Array.from(value, (element) => frozenJson(element, depth + 1)));
  if (value instanceof Date || value instanceof URL) return value.toJSON();
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  if (kind !== 'Object') {
    throw new InputError(`Only JSON values can be checked, and ${kind === 'Number' ? value : kind} is not one.`);
  }
  const copy: Record<string, Json> = {};
  for (const [key, member] of Object.entries(value as object)) {
    if (member !== undefined) setKey(copy, key, frozenJson(member, depth + 1));
  }
  return Object.freeze(copy);
}
