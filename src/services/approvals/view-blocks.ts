import type { Json } from '../../core/operation/index.js';
import { spellLine, warningsAbout } from './view-spelling.js';

/**
 * The mark is ours, and is drawn in a margin that the text cannot reach: `$` and `>` for a command's first and further
 * lines, `+` and `-` for a diff, `|` for plain text, and `*` for words of our own.
 */
export interface Line {
  readonly mark: '$' | '>' | '+' | '-' | '|' | '*';
  readonly text: string;
}

/** A command, a query, or the changes to one file. */
export interface Block {
  readonly heading?: string;
  readonly lines: readonly Line[];
  readonly warnings: readonly string[];
}

/** An operation in the form in which people read such a thing. */
export interface Form {
  readonly kind: 'command' | 'file' | 'request' | 'push' | 'sql';
  readonly title: string;
  readonly blocks: readonly Block[];
  /** The arguments that can be read back exactly from the title and the blocks. All others get rows. */
  readonly drawn: readonly string[];
}

/** Each value of the arguments, by its place, such as `edits[0].old_string`. */
export type Leaves = ReadonlyMap<string, Json>;

export const marked = (mark: Line['mark'], lines: readonly string[]): Line[] =>
  lines.map((line) => ({ mark, text: spellLine(line) }));

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** `texts` are what the heading and the lines were made from. */
export function block(heading: string | undefined, lines: readonly Line[], ...texts: string[]): Block {
  return { heading, lines, warnings: [...new Set(texts.flatMap(warningsAbout))] };
}

/** The one text among these places. With two, nobody knows which the tool obeys, so neither is put forward. */
export function soleText(leaves: Leaves, ...places: string[]): { place: string; text: string } | undefined {
  const [place, ...others] = places.filter((each) => leaves.has(each));
  const text = place === undefined ? undefined : leaves.get(place);
  return place !== undefined && others.length === 0 && typeof text === 'string' ? { place, text } : undefined;
}

export const placesIn = (name: string, list: readonly unknown[]): string[] => list.map((_, at) => `${name}[${at}]`);
