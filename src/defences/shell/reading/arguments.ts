// Hosts and servers have several names for one argument, and the guard cannot know which of two a tool obeys.
import {
  exactEncoding,
  Failure,
  isJsonList,
  type Json,
  type JsonObject,
  quoted,
} from '../../../core/operation/index.js';

export const commandKeys: readonly string[] = ['command', 'cmd'];
export const folderKeys: readonly string[] = ['cwd', 'workdir', 'working_directory', 'dir_path', 'directory'];

export const ambiguous = (why: string): Failure => new Failure('invalid_operation', `The call is ambiguous: ${why}.`);

const plain = (key: string): string => key.toLowerCase().replace(/[_-]/g, '');

/** The one key that holds an argument with these names, in any letter case. Two that disagree are refused. */
export function keyAmong(args: JsonObject, names: readonly string[]): string | undefined {
  const wanted = names.map(plain);
  const keys = Object.keys(args).filter((key) => wanted.includes(plain(key)) && (args[key] ?? '') !== '');
  const [key = '', ...others] = [...names.filter((name) => keys.includes(name)), ...keys];
  const rival = others.find((other) => other !== key && exactEncoding(args[other]) !== exactEncoding(args[key]));
  if (rival) throw ambiguous(`${quoted(key)} and ${quoted(rival)} say different things`);
  return key || undefined;
}

export function textsIn(value: Json | undefined): string[] {
  return (isJsonList(value) ? value : [value]).filter((item) => typeof item === 'string');
}

/** A line for a shell, or the words of one program. */
export function commandLine(command: Json, more: Json | undefined): string | string[] {
  const extra = isJsonList(more) ? more : (more ?? '') === '' ? [] : [more];
  if (typeof command === 'string' && extra.length === 0) return command;
  if (typeof command === 'string' && /[\s;&|<>()`$'"\\]/.test(command))
    throw ambiguous('its command is a whole line, and "args" adds words that a tool may or may not use');
  const words = [...(isJsonList(command) ? command : [command]), ...extra];
  if (typeof more === 'string' && /\s/.test(more)) return words.join(' ');
  return words.map((word) => {
    if (typeof word === 'object') throw new Failure('invalid_operation', 'A command is a text or a list of words.');
    return String(word);
  });
}
