// From the values that an argument was seen to have, to the tightest rule that a person would write for them.
import { homedir, tmpdir } from 'node:os';
import { dirname, isAbsolute } from 'node:path';
import { realLocations, realPath } from '../../core/index.js';
import {
  type Decimal,
  isJsonList,
  isJsonObject,
  type Json,
  type JsonObject,
  numberFromText,
  numberOf,
  stringifyJson,
} from '../../core/operation/index.js';
import { compileLookup, endpointOf, isInside } from '../../core/pure.js';
import { secretMark } from '../../defences/provenance/secrets.js';
import { isAddressable, namesPath, steers } from './names.js';
import { withheld } from './recording.js';

/** An argument's rule as a file writes it. */
export interface Inferred {
  readonly terms: 'any' | JsonObject;
  readonly remark?: string;
}

const mostListed = 50;

const opened = (value: Json): Json[] => (isJsonList(value) ? value.flatMap(opened) : [value]);

/** The dotted paths at which these objects hold plain values, or something that no path can go into. */
export function argumentsOf(objects: readonly JsonObject[], above = ''): string[] {
  const keys = new Set(objects.flatMap(Object.keys));
  return [...keys].filter(isAddressable).flatMap((key) => {
    const values = objects
      .flatMap((object) => (Object.hasOwn(object, key) ? opened(object[key] as Json) : []))
      .filter((value) => value !== null);
    const nested =
      values.every(isJsonObject) && values.flatMap(Object.keys).every(isAddressable)
        ? argumentsOf(values, `${above}${key}.`)
        : [];
    return nested.length > 0 ? nested : [above + key];
  });
}

/** A folder stands for its files once two of them were used, unless it holds much that is not the job's. */
function foldersFor(places: readonly string[]): string[] {
  const shared = [realPath(homedir()), realPath(tmpdir())];
  const counts = new Map<string, number>();
  for (const place of places) counts.set(dirname(place), (counts.get(dirname(place)) ?? 0) + 1);
  const isOwn = (folder: string): boolean =>
    dirname(dirname(folder)) !== dirname(folder) && !shared.some((wide) => isInside(wide, folder));
  const chosen = new Set(
    places.map((place) => ((counts.get(dirname(place)) ?? 0) > 1 && isOwn(dirname(place)) ? dirname(place) : place)),
  );
  const isBelowAnother = (place: string): boolean =>
    dirname(place) !== place && (chosen.has(dirname(place)) || isBelowAnother(dirname(place)));
  return [...chosen].filter((place) => !isBelowAnother(place)).sort();
}

function inferPaths(paths: readonly string[]): Inferred | undefined {
  // The guard would make a relative path absolute by its own folder, which may not be the server's.
  if (!paths.every((path) => (isAbsolute(path) || path.startsWith('~/')) && !path.includes('*'))) return undefined;
  const found = paths.map((path) => realLocations(path));
  if (found.some((places) => places.length === 0)) return undefined;
  const under = foldersFor([...new Set(found.flat())]);
  const sweeping = under.find((folder) => isInside(realPath(homedir()), folder));
  const remark = sweeping
    ? `CHECK: ${sweeping} holds all of your home folder`
    : under.some((place) => paths.includes(place))
      ? 'name a folder to allow more'
      : undefined;
  return { terms: { under }, remark };
}

function inferHosts(urls: readonly string[]): Inferred | undefined {
  const endpoints = urls.map((url) => (/^https?:\/\/[^*/]+(\/|$)/i.test(url) ? endpointOf(url) : undefined));
  if (!endpoints.every((endpoint) => endpoint !== undefined)) return undefined;
  const hosts = endpoints.map(({ host, port }) => (port === '80' || port === '443' ? host : `${host}:${port}`));
  return { terms: { host: [...new Set(hosts)].sort() }, remark: 'any page there' };
}

function inferRange(numbers: readonly Decimal[]): Inferred {
  const sorted = numbers.toSorted((a, b) => a.cmp(b)).map((number) => numberFromText(number.toFixed()));
  return { terms: { min: sorted[0] as Json, max: sorted.at(-1) as Json } };
}

function inferTests(argument: string, values: readonly Json[]): Inferred {
  const isHidden = (value: Json): boolean =>
    value === withheld || (typeof value === 'string' && value.includes(secretMark));
  const numbers = values.flatMap((value) => numberOf(value) ?? []);
  const isPlain = (value: Json): boolean =>
    typeof value === 'string' || typeof value === 'boolean' || numberOf(value) !== undefined;
  if (values.length === 0) return { terms: { equals: null }, remark: 'only seen empty' };
  if (values.some(isHidden))
    return { terms: 'any', remark: steers(argument) ? 'CHECK: a value was too long or secret to record' : undefined };
  if (!values.every(isPlain)) return { terms: 'any', remark: 'CHECK: its shape varies' };
  if (numbers.length === values.length && values.length > 1 && !steers(argument)) return inferRange(numbers);
  const texts = values.every((value) => typeof value === 'string') ? (values as string[]) : undefined;
  const located = texts && ((namesPath(argument) ? inferPaths(texts) : undefined) ?? inferHosts(texts));
  if (located) return located;
  if (values.length > mostListed && !steers(argument))
    return { terms: 'any', remark: `CHECK: ${values.length} different values` };
  return { terms: values.length === 1 ? { equals: values[0] as Json } : { in: values } };
}

export function inferArgument(argument: string, calls: readonly JsonObject[]): Inferred {
  const found = calls.map(compileLookup(argument));
  const seen = found.flatMap(({ values }) => values);
  const distinct = new Map(seen.filter((value) => value !== null).map((value) => [stringifyJson(value), value]));
  const { terms, remark } = inferTests(argument, [...distinct.values()]);
  const optional = seen.includes(null) || found.some(({ missing }) => missing);
  return { terms: optional && terms !== 'any' ? { ...terms, optional } : terms, remark };
}
