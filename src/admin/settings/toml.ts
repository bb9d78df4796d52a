import { type AST, getStaticTOMLValue, ParseError, parseTOML } from 'toml-eslint-parser';
import { InputError, isJsonList, isJsonObject, type Json, type JsonObject } from '../../core/operation/index.js';
import {
  type Brackets,
  endOfLineAbove,
  type Format,
  insertItems,
  lineEndOf,
  matchAt,
  ownIndent,
  type Path,
  removeItem,
  type Span,
  splice,
} from './text.js';

type Table = AST.TOMLTopLevelTable | AST.TOMLTable | AST.TOMLInlineTable;

/** A table with a header, an inline table, or a `key = value`, under its full path. */
interface Part<Kind> {
  readonly node: Kind;
  readonly path: Path;
}

function treeOf(text: string): AST.TOMLProgram {
  try {
    return parseTOML(text, { tomlVersion: '1.1' });
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    throw new InputError(`line ${error.lineNumber} is not valid TOML (${error.message.toLowerCase()})`);
  }
}

/** TOML can spell one object as a table, inline, or as dotted keys. Flat lists treat all three alike. */
function partsOf(text: string): { tables: Part<Table>[]; pairs: Part<AST.TOMLKeyValue>[] } {
  const tables: Part<Table>[] = [];
  const pairs: Part<AST.TOMLKeyValue>[] = [];
  function visit(table: Table, above: Path): void {
    tables.push({ node: table, path: above });
    for (const node of table.body) {
      if (node.type === 'TOMLTable') visit(node, node.resolvedKey);
      else {
        const path = [...above, ...getStaticTOMLValue(node.key)];
        pairs.push({ node, path });
        if (node.value.type === 'TOMLInlineTable') visit(node.value, path);
      }
    }
  }
  visit(treeOf(text).body[0], []);
  return { tables, pairs };
}

const startsWith = (path: Path, start: Path): boolean => start.every((step, at) => path[at] === step);

function at<Kind>(parts: readonly Part<Kind>[], wanted: Path): Kind | undefined {
  return parts.find(({ path }) => path.length === wanted.length && startsWith(path, wanted))?.node;
}

const spanOf = ({ range: [start, end] }: AST.TOMLNode): Span => ({ start, end });

function bracketsOf(node: AST.TOMLArray | AST.TOMLInlineTable): Brackets {
  return { ...spanOf(node), items: (node.type === 'TOMLArray' ? node.elements : node.body).map(spanOf) };
}

function listAbove(text: string, path: Path): Brackets {
  return bracketsOf(at(partsOf(text).pairs, path.slice(0, -1))?.value as AST.TOMLArray);
}

const keyText = (key: Path[number]): string => (/^[\w-]+$/.test(String(key)) ? String(key) : JSON.stringify(key));
const pairText = (path: Path, value: Json): string => `${path.map(keyText).join('.')} = ${written(value)}`;

function written(value: Json): string {
  if (isJsonList(value)) return `[${value.map(written).join(', ')}]`;
  if (!isJsonObject(value)) return JSON.stringify(value);
  const pairs = Object.entries(value).map(([key, member]) => pairText([key], member));
  return `{ ${pairs.join(', ')} }`;
}

function add(text: string, path: Path, value: Json): string {
  const { tables, pairs } = partsOf(text);
  const parent = path.slice(0, -1);
  const depthOf = (table: Table): number => tables.find(({ node }) => node === table)?.path.length ?? 0;
  const sibling = pairs.findLast(
    (pair) =>
      startsWith(pair.path, parent) && depthOf(pair.node.parent) <= parent.length && pair.path.length > parent.length,
  )?.node;
  const table = sibling?.parent ?? (at(tables, parent) as Table);
  const pair = pairText(path.slice(depthOf(table)), value);
  if (table.type === 'TOMLInlineTable') return insertItems(text, bracketsOf(table), table.body.length, [() => pair]);
  const { start, end } = spanOf(sibling ?? table);
  const place = end + (matchAt(/[^\r\n]*/, text, end)?.length ?? 0);
  return splice(text, place, place, lineEndOf(text) + (ownIndent(text, start) ?? '') + pair);
}

/** A comment at the end of the line stays. */
function removeLine(text: string, { start, end }: Span): string {
  const blanks = matchAt(/[ \t]*/, text, end)?.length ?? 0;
  if (text[end + blanks] === '#') return splice(text, start, end + blanks);
  return splice(text, endOfLineAbove(text, start), end + blanks);
}

export const toml: Format = {
  parse: (text) => getStaticTOMLValue(treeOf(text)) as JsonObject,

  set(text, path, value) {
    const last = path.at(-1);
    const pair = at(partsOf(text).pairs, path);
    const old = typeof last === 'number' ? listAbove(text, path).items[last] : pair && spanOf(pair.value);
    return old ? splice(text, old.start, old.end, written(value)) : add(text, path, value);
  },

  insert(text, path, values) {
    const items = values.map((value) => () => written(value));
    return insertItems(text, listAbove(text, path), Number(path.at(-1)), items);
  },

  remove(text, path) {
    const last = path.at(-1);
    if (typeof last === 'number') return removeItem(text, listAbove(text, path), last);
    const { tables, pairs } = partsOf(text);
    const pair = pairs.find((part) => startsWith(part.path, path))?.node;
    const table = pair?.parent;
    if (pair && table?.type === 'TOMLInlineTable')
      return toml.remove(removeItem(text, bracketsOf(table), table.body.indexOf(pair)), path);
    const line = pair ?? tables.find((part) => startsWith(part.path, path))?.node;
    return line ? toml.remove(removeLine(text, spanOf(line)), path) : text;
  },
};
