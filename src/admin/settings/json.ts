import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { InputError, type Json, type JsonObject } from '../../core/operation/index.js';
import {
  type Brackets,
  type Format,
  indentUnitOf,
  insertItems,
  lineAt,
  lineEndOf,
  ownIndent,
  type Path,
  removeItem,
  type Span,
  splice,
} from './text.js';

/** Undefined for a text that holds only blanks and comments. */
function treeOf(text: string): Node | undefined {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [fault] = errors;
  if (fault) {
    const cause = printParseErrorCode(fault.error).replace(/\B[A-Z]/g, ' $&');
    throw new InputError(`line ${lineAt(text, fault.offset)} is not valid JSON (${cause.toLowerCase()})`);
  }
  if (tree && tree.type !== 'object') throw new InputError('it does not hold a JSON object');
  return tree;
}

function contentOf({ type, children = [], value }: Node): Json {
  if (type === 'array') return children.map(contentOf);
  if (type !== 'object') return value;
  return Object.fromEntries(
    children.map(({ children: [key, member] = [] }) => [key?.value, contentOf(member as Node)]),
  );
}

/** Of two equal keys the clients read the last. */
function positionIn({ children = [] }: Node, step: Path[number] | undefined): number {
  return typeof step === 'number' ? step : children.findLastIndex((member) => member.children?.[0]?.value === step);
}

function nodeAt(root: Node, path: Path): Node {
  return path.reduce((node, step) => {
    const child = node.children?.[positionIn(node, step)];
    return (node.type === 'object' ? child?.children?.[1] : child) as Node;
  }, root);
}

const spanOf = ({ offset, length }: Node): Span => ({ start: offset, end: offset + length });

function locate(text: string, path: Path): { parent: Node; list: Brackets; at: number } {
  const parent = nodeAt(treeOf(text) as Node, path.slice(0, -1));
  const list = { ...spanOf(parent), items: parent.children?.map(spanOf) ?? [] };
  return { parent, list, at: positionIn(parent, path.at(-1)) };
}

function written(text: string, value: Json, indent: string | undefined): string {
  if (indent === undefined) return JSON.stringify(value);
  return JSON.stringify(value, null, indentUnitOf(text)).replaceAll('\n', lineEndOf(text) + indent);
}

/** JSON, with the comments and trailing commas that editors allow. */
export const json: Format = {
  parse(text) {
    const tree = treeOf(text);
    return tree ? (contentOf(tree) as JsonObject) : {};
  },

  set(text, path, value) {
    if (!treeOf(text)) {
      const end = lineEndOf(text);
      return json.set(`${text}${/[^\r\n]$/.test(text) ? end : ''}{}${end}`, path, value);
    }
    const { parent, list, at } = locate(text, path);
    const member = list.items[at];
    if (member) {
      const { start, end } = spanOf(nodeAt(parent, path.slice(-1)));
      return splice(text, start, end, written(text, value, ownIndent(text, member.start)));
    }
    const item = (indent?: string): string => `${JSON.stringify(path.at(-1))}: ${written(text, value, indent)}`;
    return insertItems(text, list, list.items.length, [item], true);
  },

  insert(text, path, values) {
    const { list, at } = locate(text, path);
    const items = values.map((value) => (indent?: string) => written(text, value, indent));
    return insertItems(text, list, at, items, typeof values[0] === 'object');
  },

  remove(text, path) {
    const { list, at } = locate(text, path);
    return removeItem(text, list, at);
  },
};
