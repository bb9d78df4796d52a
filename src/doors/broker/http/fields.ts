// Queries and forms. Brackets nest, as in `metadata[order]=7` and `items[0][price]=p`, so that a rule sees what the
// server will.
import {
  InputError,
  isJsonList,
  isJsonObject,
  type Json,
  type JsonObject,
  limit,
  quoted,
} from '../../../core/operation/index.js';
import { percentDecoded } from './path.js';

export interface Fields {
  readonly values: JsonObject;
  /** Writes the fields again, in their order and under their names, with these values. */
  write(values: Json | undefined): string;
}

type Nest = string[] | Nest[] | { [key: string]: Nest | string };
type Step = string | number;

const ambiguous = (name: string, where: string, why: string): InputError =>
  new InputError(`The field ${quoted(name)} of the ${where} ${why}, which servers read in different ways.`);

/** Puts a value where its name says, and returns the steps that lead to it. */
function place(root: Nest, name: string, value: string, where: string): Step[] {
  const [, first, brackets] = /^([^[\]\s\p{Cc}][^[\]\p{Cc}]*)((?:\[[^[\]\p{Cc}]+\])*(?:\[\])?)$/u.exec(name) ?? [];
  if (first === undefined) throw ambiguous(name, where, 'has a name that is blank or oddly bracketed');
  const keys = [first, ...(brackets ? brackets.slice(1, -1).split('][') : [])];
  if (keys.length > limit('json_depth')) throw ambiguous(name, where, 'is nested too deep');
  const isIndex = (key: string | undefined): boolean => key !== undefined && /^\d*$/.test(key);
  let nest = root as Record<Step, Nest | string>;
  return keys.map((key, depth) => {
    const step = Array.isArray(nest) ? (key === '' ? nest.length : Number(key)) : key;
    if (Array.isArray(nest) && (Number(step) > nest.length || (key !== '' && key !== String(step))))
      throw ambiguous(name, where, 'is not numbered in order from 0');
    const there = nest[step];
    const next = keys[depth + 1];
    if (
      there !== undefined &&
      (next === undefined || typeof there === 'string' || Array.isArray(there) !== isIndex(next))
    )
      throw ambiguous(name, where, 'is given more than once');
    nest[step] = there ?? (next === undefined ? value : isIndex(next) ? [] : Object.create(null));
    nest = nest[step] as typeof nest;
    return step;
  });
}

function valueAt(root: Json | undefined, steps: readonly Step[]): Json | undefined {
  return steps.reduce<Json | undefined>((value, step) => {
    if (isJsonList(value)) return value[Number(step)];
    return isJsonObject(value) && Object.hasOwn(value, step) ? value[step] : undefined;
  }, root);
}

export function readFields(text: string, where: 'query' | 'form'): Fields {
  const pairs = text.split('&').filter(Boolean);
  if (pairs.length > limit('json_values'))
    throw new InputError(`The ${where} has over ${limit('json_values')} fields.`);
  const root: Nest = Object.create(null);
  const appended = new Map<string, boolean>();
  const fields = pairs.map((pair) => {
    const cut = pair.includes('=') ? pair.indexOf('=') : pair.length;
    const [name = '', value = ''] = [pair.slice(0, cut), pair.slice(cut + 1)].map((part) =>
      percentDecoded(part.replaceAll('+', ' '), where),
    );
    const steps = place(root, name, value, where);
    const list = JSON.stringify(steps.slice(0, -1));
    if (appended.get(list) === !name.endsWith('[]')) throw ambiguous(name, where, 'is both numbered and not');
    appended.set(list, name.endsWith('[]'));
    return { name, steps };
  });
  return {
    values: root as JsonObject,
    write: (values) =>
      fields
        .flatMap(({ name, steps }) => {
          const value = valueAt(values, steps);
          return value === undefined ? [] : `${encodeURIComponent(name)}=${encodeURIComponent(String(value))}`;
        })
        .join('&'),
  };
}
