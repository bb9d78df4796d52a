import { Parser } from 'htmlparser2';
import { InputError } from '../../../core/operation/index.js';
import { refuseDeepMarkup } from '../../fetch/text.js';

const pieceLength = 64 * 1024;

const localName = (tag: string): string => tag.slice(tag.indexOf(':') + 1).toLowerCase();

/** The local name of the first element, without reading the rest. */
export function rootOf(xml: string): string | undefined {
  let root: string | undefined;
  const parser = new Parser(
    {
      onopentagname(name) {
        root = localName(name);
        if (/<!ENTITY/i.test(xml.slice(0, parser.startIndex))) {
          throw new InputError('It declares XML entities, which can expand without bound.');
        }
        parser.pause();
      },
    },
    { xmlMode: true, decodeEntities: false },
  );
  parser.write(xml);
  return root;
}

/** Where the first item starts, and then where each one ends. */
function itemBounds(xml: string): number[] {
  const bounds: number[] = [];
  let [depth, closed] = [0, false];
  const isItem = (name: string): boolean => depth <= 2 && /^(item|entry)$/.test(localName(name));
  const parser = new Parser(
    {
      onopentagname(name) {
        if (bounds.length === 0 && isItem(name)) bounds.push(parser.startIndex);
        depth += 1;
        refuseDeepMarkup(depth);
      },
      onclosetag(name, implied) {
        depth -= 1;
        if (isItem(name)) bounds.push(xml.indexOf('>', parser.endIndex) + 1);
        if (depth === 0 && !implied) closed = true;
      },
    },
    { xmlMode: true, decodeEntities: false },
  );
  parser.end(xml);
  if (!closed) throw new InputError('It is cut short: its outermost element never ends.');
  return bounds;
}

/** The feed as several feeds with a run of its items each, because a parsed feed takes many times its size. */
export function* piecesOf(xml: string): Generator<string> {
  const [first = 0, ...ends] = itemBounds(xml);
  const last = ends.at(-1);
  if (last === undefined) return;
  const [head, tail] = [xml.slice(0, first), xml.slice(last)];
  // No piece is mostly envelope, or a large envelope would be parsed over and over.
  const least = Math.max(pieceLength, head.length + tail.length);
  let start = first;
  for (const end of ends) {
    if (end - start < least && end !== last) continue;
    yield head + xml.slice(start, end) + tail;
    start = end;
  }
}

/** Gives the `xml:base` of each element around an item's link, outermost first. The feed's reader keeps only some. */
export function basesIn(xml: string): (link: string | undefined) => readonly string[] {
  const found = new Map<string, string[][]>();
  const open: { name: string; base?: string; text: string; isTaken?: boolean }[] = [];
  function note(link: string): void {
    const item = open.at(-2);
    if (!item || item.isTaken || !/^(item|entry)$/.test(item.name)) return;
    item.isTaken = true;
    const earlier = found.get(link.trim()) ?? [];
    earlier.push(open.flatMap(({ base }) => base ?? []));
    found.set(link.trim(), earlier);
  }
  const parser = new Parser(
    {
      onopentag(name, { 'xml:base': base, href, rel = 'alternate' }) {
        open.push({ name: localName(name), base, text: '' });
        const isOfEntry = localName(name) === 'link' && open.at(-2)?.name === 'entry';
        if (isOfEntry && href !== undefined && rel === 'alternate') note(href);
      },
      ontext(text) {
        const element = open.at(-1);
        if (element?.name === 'link') element.text += text;
      },
      onclosetag() {
        if (open.at(-1)?.text.trim()) note(open.at(-1)?.text ?? '');
        open.pop();
      },
    },
    { xmlMode: true },
  );
  if (xml.includes('xml:base')) parser.end(xml);
  return (link = '') => found.get(link)?.shift() ?? [];
}
