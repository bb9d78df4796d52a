// Mandates are written line by line, so that each line can carry its comment.
import { isJsonList, isJsonObject, numberOf, visible } from '../../core/operation/index.js';

const isPlain = (text: string): boolean => /^[A-Za-z_/][\w./-]*$/.test(text) && !/^(true|false|null)$/i.test(text);

/** JSON strings are YAML. What a reader would not see is escaped as well. */
function text(value: string): string {
  if (isPlain(value)) return value;
  const escaped = (character: string): string => `\\U${character.codePointAt(0)?.toString(16).padStart(8, '0')}`;
  return Array.from(JSON.stringify(value), (character) =>
    visible(character) === character ? character : escaped(character),
  ).join('');
}

/** A value as YAML on one line. */
export function flow(value: unknown): string {
  if (typeof value === 'string') return text(value);
  if (isJsonList(value)) return `[${value.map(flow).join(', ')}]`;
  if (!isJsonObject(value)) return numberOf(value)?.toFixed() ?? String(value);
  const members = Object.entries(value).flatMap(([key, member]) =>
    member === undefined ? [] : [`${text(key)}: ${flow(member)}`],
  );
  return members.length > 0 ? `{ ${members.join(', ')} }` : '{}';
}

/** Outside text cannot end a comment, because it stays on its line. */
export const comment = (words: string): string => `# ${visible(words)}`;

export const indented = (lines: readonly string[], by = 2): string[] => lines.map((line) => ' '.repeat(by) + line);

/** `key: value`, with a remark beside it. */
export function entry(key: string, value: unknown, remark?: string): string {
  return `${text(key)}: ${flow(value)}${remark ? ` ${comment(remark)}` : ''}`;
}

/** A key with lines below it, or with `empty` when there are none. */
export function section(key: string, lines: readonly string[], empty = '[]'): string[] {
  return [lines.some((line) => !line.trimStart().startsWith('#')) ? `${key}:` : `${key}: ${empty}`, ...indented(lines)];
}

export const listItem = ([first, ...rest]: readonly string[]): string[] => [`- ${first}`, ...indented(rest)];

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;
