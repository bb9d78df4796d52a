import { type Document, isMap, isNode, isPair, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import type { z } from 'zod';
import { InputError, messageOf, numberFromText, numberOf, quoted, visible } from '../../core/operation/index.js';
import { closeMatch } from './close-match.js';
import type { FileContext } from './file/fields.js';
import { type MandateFile, mandateFileSchema } from './file/schema.js';
import { misreadValue, pastedLine, pastedValue } from './pasted.js';
import { placeText } from './place.js';
import { withRuleForEachTool } from './tool-lists.js';

type Path = readonly PropertyKey[];

export interface ParsedMandate {
  readonly terms: MandateFile;
  /** An error that points at this key's line. */
  errorAt(path: Path, cause: string): InputError;
}

/** Finds fault with terms that are well formed. Its paths lead through the signed form. */
export type Review = (terms: MandateFile) => readonly Omit<Problem, 'rank'>[];

const mostProblems = 10;
const scopeKeys = /^(valid_until|jurisdiction|spend|allow_calls|deny_calls|otherwise)$/;

/** Reads a mandate file, in YAML or JSON. Every error names the file, the line and the cause. */
export function parseMandate(written: string, file: string, context: FileContext, review?: Review): ParsedMandate {
  const text = written.replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const place = (offset: number): string => `${visible(file)}:${lineCounter.linePos(offset).line}`;
  // The library compares each key of a map with every other, so `valuesOf` looks for a repeated one instead.
  const options = { lineCounter, schema: 'core', prettyErrors: false, stringKeys: true, uniqueKeys: false };
  const document = parseDocument(text, options);
  const [fault] = [...document.errors, ...document.warnings];
  if (fault) {
    const [offset] = fault.pos;
    const pasted = pastedLine(text.split('\n')[lineCounter.linePos(offset).line - 1] ?? '');
    const cause =
      fault.code === 'MULTIPLE_DOCS' ? 'a second document begins. Give each mandate a file.' : fault.message;
    throw new InputError(`${place(offset)}: ${pasted ? `this line ${pasted}` : visible(cause)}`);
  }

  const pointAt = (path: Path, cause: string): string =>
    `${place(offsetOf(document, path))}: ${path.length > 0 ? visible(placeText(path)) : 'the mandate'}: ${cause}`;
  const refuse = (path: Path, cause: string): never => {
    throw new InputError(pointAt(path, cause));
  };
  const { values, asWritten: ofRule } = withRuleForEachTool(valuesOf(document, text, place), refuse);
  const describe = (path: Path, cause: string): string => pointAt(ofRule(path), cause);
  const result = mandateFileSchema(context).safeParse(values, { error: explain });
  const problems = result.success
    ? (review?.(result.data) ?? []).map(({ path, cause }) => ({ path: asWritten(values, path), cause }))
    : // A mistyped key also makes the right one missing, and the typo is the cause.
      result.error.issues.flatMap((issue) => causes(issue, [])).sort((a, b) => a.rank - b.rank);
  if (result.success && problems.length === 0)
    return { terms: result.data, errorAt: (path, cause) => new InputError(describe(path, cause)) };
  const lines = problems.slice(0, mostProblems).map(({ path, cause }) => describe(path, visible(cause)));
  throw new InputError([...new Set(lines)].join('\n'));
}

function valuesOf(document: Document, text: string, place: (offset: number) => string): unknown {
  const anchors = new Set<string | undefined>();
  visit(document, {
    Collection(_, node) {
      anchors.add(node.anchor);
      const keys = new Set<unknown>();
      for (const { key } of isMap(node) ? node.items : []) {
        if (isScalar(key) && keys.size === keys.add(key.value).size)
          throw new InputError(`${place(key.range?.[0] ?? 0)}: Map keys must be unique`);
      }
    },
    Alias(_, { source, range }, above) {
      if (above.some((node) => isNode(node) && node.anchor === source))
        throw new InputError(`${place(range?.[0] ?? 0)}: *${visible(source)} stands inside what it names.`);
      if (anchors.has(source)) return;
      throw new InputError(`${place(range?.[0] ?? 0)}: YAML reads a leading * as an alias. Put the value in quotes.`);
    },
    Scalar(role, node, above) {
      anchors.add(node.anchor);
      if (role === 'key' && node.value === '__proto__') {
        throw new InputError(`${place(node.range?.[0] ?? 0)}: __proto__ cannot be a key.`);
      }
      const [start = 0] = node.range ?? [];
      const pasted = pastedValue(node, role === 'key' ? '' : text.slice(Math.max(0, start - 5), start));
      if (pasted) throw new InputError(`${place(start)}: ${quoted(node.source ?? '')} ${pasted}`);
      const key = role === 'key' ? undefined : above.findLast(isPair)?.key;
      const misread = isScalar(key) && misreadValue(node, String(key.value), text);
      if (misread) throw new InputError(`${place(start)}: ${key.value} ${misread}`);
      if (typeof node.value !== 'number') return;
      // YAML would round a long number, and would take an address such as 0x12ab or an account such as 007 for one.
      const written = node.source ?? '';
      // JSON writers sign an exponent, as in 1e-7. Without the sign it could be an id.
      const hasExponent = /^-?[1-9](\.\d+)?e[+-]\d+$/i.test(written);
      const plain = (hasExponent && numberOf(numberFromText(written))?.toFixed()) || written;
      const value = /^-?(0|[1-9]\d*)(\.\d+)?$/.test(plain) ? numberFromText(plain) : written;
      Object.assign(node, { toJSON: () => value });
    },
  });
  try {
    return merged(document.toJS({ maxAliasCount: -1 }), { left: mostValues });
  } catch (error) {
    throw new InputError(`${place(0)}: ${visible(messageOf(error))}`);
  }
}

/** Aliases within aliases can stand for more values than any memory holds. */
const mostValues = 1_000_000;

/** Applies YAML's merge key, which its core schema leaves out. A map's own keys come before those that it merges. */
function merged(value: unknown, budget: { left: number }): unknown {
  if (budget.left-- === 0) throw new Error(`its aliases stand for more than ${mostValues} values.`);
  if (Array.isArray(value)) return value.map((item) => merged(item, budget));
  if (typeof value !== 'object' || value === null || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const { '<<': from = [], ...own } = Object.fromEntries(
    Object.entries(value).map(([key, field]) => [key, merged(field, budget)]),
  );
  const maps = [from].flat();
  if (maps.some((map) => map?.constructor !== Object))
    throw new Error('<< takes an alias of a mapping, or a list of them.');
  return Object.assign({}, ...maps.reverse(), own);
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys') {
    const [key = ''] = issue.keys;
    if (/^\d+$/.test(key)) return 'follows a comma, which ends a value here. Write amounts as 1000 or 1.50.';
    const known = Object.keys((issue.inst as z.ZodObject).shape);
    if (known.includes('scope') && scopeKeys.test(key)) return 'unknown key here. Indent it under "scope".';
    const meant = closeMatch(key, known);
    return `unknown key. ${meant ? `Did you mean ${quoted(meant)}?` : `The keys here are ${known.join(', ')}.`}`;
  }
  if (issue.code !== 'invalid_type') return undefined;
  if (issue.input === null && !issue.path?.length) return 'is empty.';
  if (issue.input === undefined) return 'is required.';
  if (issue.input !== null && /^(number|int)$/.test(issue.expected))
    return 'takes a whole number, without quotes, a comma or a point.';
  const kinds: Record<string, string> = { object: 'keys with values', record: 'keys with values', array: 'a list' };
  return `${issue.input === null ? 'has no value, and ' : ''}takes ${kinds[issue.expected] ?? `a ${issue.expected}`}.`;
}

interface Problem {
  readonly path: Path;
  readonly cause: string;
  readonly rank: number;
}

function causes(issue: z.core.$ZodIssue, above: Path): Problem[] {
  const path = [...above, ...issue.path];
  if (issue.code === 'unrecognized_keys')
    return [{ path: [...path, ...issue.keys.slice(0, 1)], cause: issue.message, rank: 0 }];
  if (issue.code === 'invalid_key') return issue.issues.flatMap((inner) => causes(inner, path));
  if (issue.code === 'invalid_union') {
    // The form that the writer meant is the first whose outer shape fits.
    const fits = (inner: z.core.$ZodIssue): boolean =>
      inner.path.length > 0 || (inner.code !== 'invalid_type' && inner.code !== 'invalid_value');
    const meant = issue.errors.find((branch) => branch.some(fits));
    if (meant) return meant.flatMap((inner) => causes(inner, path));
  }
  return [{ path, cause: issue.message, rank: 1 }];
}

/** The part of the file that a part of the signed form came from. A label for several tools is signed once for each. */
function asWritten(values: unknown, path: Path): Path {
  const labels = path[0] === 'tools' ? (values as { tools: { tool: unknown }[] }).tools : [];
  const origins = labels.flatMap(({ tool }, at) => [tool].flat().map(() => at));
  const written: PropertyKey[] = [];
  let value = values;
  for (const step of origins.length > 0 ? path.with(1, origins[Number(path[1])] ?? 0) : path) {
    if (typeof value !== 'object' || value === null || !(step in value)) break;
    written.push(step);
    value = (value as Record<PropertyKey, unknown>)[step];
  }
  return written;
}

/** Where the deepest part of the path that the file has begins. */
function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const start = pair?.key ?? node;
    if (isNode(start)) offset = start.range?.[0] ?? offset;
  }
  return offset;
}
