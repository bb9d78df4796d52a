// Edits to a bracketed list of items, which JSON and inline TOML write alike. Every other byte stays where it is.
import type { Json, JsonObject } from '../../core/operation/index.js';

export type Path = readonly (string | number)[];

/** A syntax that settings are saved in. Each edit takes a whole text and returns a whole text. */
export interface Format {
  /** Throws an `InputError` that names the line. */
  parse(text: string): JsonObject;
  /** Replaces a value, or adds a key to an object that exists. */
  set(text: string, path: Path, value: Json): string;
  /** Inserts into a list, before the position at which `path` ends. */
  insert(text: string, path: Path, values: readonly Json[]): string;
  remove(text: string, path: Path): string;
}

export interface Span {
  readonly start: number;
  readonly end: number;
}

/** A list or an object, brackets included. */
export interface Brackets extends Span {
  readonly items: readonly Span[];
}

/** Writes an item. `indent` is that of its own line, and undefined when it shares a line. */
export type Item = (indent: string | undefined) => string;

export const splice = (text: string, start: number, end: number, inserted = ''): string =>
  text.slice(0, start) + inserted + text.slice(end);

export const lineEndOf = (text: string): string => /\r\n|\n|\r/.exec(text)?.[0] ?? '\n';

export const indentUnitOf = (text: string): string => /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';

export const lineAt = (text: string, offset: number): number => text.slice(0, offset).split(/\r\n|\n|\r/).length;

export function matchAt(pattern: RegExp, text: string, at: number): string | undefined {
  const sticky = new RegExp(pattern, 'y');
  sticky.lastIndex = at;
  return sticky.exec(text)?.[0];
}

function lineStart(text: string, at: number): number {
  let start = at;
  while (start > 0 && !/[\r\n]/.test(text.charAt(start - 1))) start--;
  return start;
}

export function endOfLineAbove(text: string, at: number): number {
  const start = lineStart(text, at);
  return Math.max(0, start - (text.endsWith('\r\n', start) ? 2 : 1));
}

/** The indentation of an item that starts its line. */
export function ownIndent(text: string, at: number): string | undefined {
  const before = text.slice(lineStart(text, at), at);
  return before.trim() === '' ? before : undefined;
}

const blanksAndComments = /(?:\s|(?:\/\/|#)[^\r\n]*|\/\*[\s\S]*?\*\/)*/;
const lineComment = /[ \t]*(?:\/\/|#)[^\r\n]*/;

function commaAfter(text: string, { end }: Span): number | undefined {
  const at = end + (matchAt(blanksAndComments, text, end)?.length ?? 0);
  return text[at] === ',' ? at : undefined;
}

function fill(text: string, { start, end }: Brackets, items: readonly Item[], spread: boolean): string {
  const spansLines = /[\r\n]/.test(text.slice(start, end));
  if (!spread && !spansLines)
    return splice(text, start + 1, start + 1, items.map((item) => item(undefined)).join(', '));
  const outer = matchAt(/[ \t]*/, text, lineStart(text, start));
  const indent = outer + indentUnitOf(text);
  const lines = items.map((item) => lineEndOf(text) + indent + item(indent)).join(',');
  return splice(text, start + 1, start + 1, spansLines ? lines : lines + lineEndOf(text) + outer);
}

/** New items are laid out like their neighbour. Into empty brackets, `spread` puts each on a line of its own. */
export function insertItems(text: string, list: Brackets, at: number, items: readonly Item[], spread = false): string {
  const neighbour = list.items[at] ?? list.items.at(-1);
  if (!neighbour) return fill(text, list, items, spread);
  const indent = ownIndent(text, neighbour.start);
  const gap = indent === undefined ? ' ' : lineEndOf(text) + indent;
  const written = items.map((item) => item(indent)).join(`,${gap}`);
  if (at < list.items.length) return splice(text, neighbour.start, neighbour.start, `${written},${gap}`);
  const comma = commaAfter(text, neighbour);
  const after = comma === undefined ? neighbour.end : comma + 1;
  // A comment at the end of the line is about the item that was there.
  const place = after + (indent === undefined ? 0 : (matchAt(lineComment, text, after)?.length ?? 0));
  if (comma !== undefined) return splice(text, place, place, `${gap}${written},`);
  return splice(splice(text, place, place, gap + written), after, after, ',');
}

/** Where an item starts, with the blanks before it, and with its line end when it has a line to itself. */
function startWithGap(text: string, { start, end }: Span): number {
  if (ownIndent(text, start) === undefined) return text.slice(0, start).trimEnd().length;
  // Joining what follows to the line above could put it inside a comment.
  return matchAt(/[ \t]*[\r\n]/, text, end) === undefined ? start : endOfLineAbove(text, start);
}

export function removeItem(text: string, list: Brackets, at: number): string {
  const item = list.items[at] as Span;
  const [previous, next] = [list.items[at - 1], list.items[at + 1]];
  if (next && text.slice(item.end, next.start).trim() === ',') return splice(text, item.start, next.start);
  const rest = text.slice(list.start + 1, item.start) + text.slice(item.end, list.end - 1);
  if (/^,?$/.test(rest.trim())) return splice(text, list.start + 1, list.end - 1);
  const comma = commaAfter(text, item);
  const bare = comma === undefined ? text : splice(text, comma, comma + 1);
  const removed = splice(bare, startWithGap(bare, item), item.end);
  const spare = comma === undefined && previous ? commaAfter(text, previous) : undefined;
  return spare === undefined ? removed : splice(removed, spare, spare + 1);
}
