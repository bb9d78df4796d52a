import { basename } from 'node:path';
import { InputError } from '../../../core/operation/index.js';
import { archiveFormat } from '../../../defences/shell/archive/format.js';
import { isWebAddress } from '../../fetch/hops.js';
import { decodeDocument, htmlToText, isHtml } from '../../fetch/text.js';
import { atomItems, jsonItems, rdfItems, rssItems } from './feed.js';
import type { Item } from './item.js';
import { isPdf, readPdf } from './pdf.js';
import { piecesOf, rootOf } from './xml.js';

export interface Document {
  /** The URL where the redirects ended, or a path. */
  readonly place: string;
  readonly bytes: Buffer;
  readonly contentType?: string;
}

const readers = new Map([
  ['rss', rssItems],
  ['feed', atomItems],
  ['rdf', rdfItems],
]);

function wholeItem(page: { title: string; text: string }, place: string): Item {
  const link = isWebAddress(place) ? place : '';
  return { key: place, title: page.title || link || basename(place), author: '', link, published: '', text: page.text };
}

function pageItem(text: string, { place, contentType }: Document): Item {
  const html = isHtml(text, contentType) || /\.html?$/i.test(place);
  return wholeItem(html ? htmlToText(text) : { title: '', text }, place);
}

export async function readItems(document: Document): Promise<Iterable<Item>> {
  return isPdf(document.bytes) ? [wholeItem(await readPdf(document.bytes), document.place)] : itemsOf(document);
}

/** A feed yields its entries. A web page or a text file is one item. */
export function* itemsOf(document: Document): Generator<Item> {
  const { place, bytes, contentType = '' } = document;
  const format = archiveFormat(bytes);
  if (format) throw new InputError(`It is a ${format} archive, and the gate opens none.`);
  const text = decodeDocument(bytes, contentType).trimStart();
  if (!text || text.includes('\0')) throw new InputError(text ? 'It is not text.' : 'It is empty.');
  const read = text.startsWith('<') ? readers.get(rootOf(text) ?? '') : undefined;
  const meantAsFeed = /\.(xml|rss|rdf|atom|json)$/i.test(place) || /(?<!xhtml\+)xml|json/i.test(contentType);
  if (read) for (const piece of piecesOf(text)) yield* read(piece, place);
  else if (/^\{\s*"/.test(text)) yield* jsonItems(text, place);
  else if (meantAsFeed) throw new InputError('It is not an RSS, Atom or JSON feed.');
  else yield pageItem(text, document);
}
