import { buffer } from 'node:stream/consumers';
import { limit } from '../../core/operation/index.js';
import type { Fetcher } from './exits.js';
import { type FetchOptions, travel } from './hops.js';
import { decodeDocument, htmlToText, isHtml } from './text.js';

export interface Page {
  /** Where the redirects ended. */
  readonly url: string;
  readonly status: number;
  /** The page's readable text, with its links. Other text formats come as they are. */
  readonly text: string;
  /** Of the whole text. */
  readonly length: number;
}

export interface PageOptions extends FetchOptions {
  /** Cut before the guard sees the text, so that a fence around it stays whole. */
  readonly part?: { readonly start: number; readonly length: number };
}

/** Reads a page as the tool `fetch`. An answer with an error status is returned too. */
export async function fetchPage(fetcher: Fetcher, url: string, options: PageOptions = {}): Promise<Page> {
  const { start = 0, length = Infinity } = options.part ?? {};
  const { value, text = '' } = await travel(fetcher, {
    ...options,
    tool: 'fetch',
    url,
    most: limit('feed_bytes'),
    async arrive({ url: { href }, status, headers, body }) {
      const type = headers['content-type'];
      const source = decodeDocument(await buffer(body), type);
      if (source.includes('\0')) throw new Error('it is not text');
      const page = isHtml(source, type) ? htmlToText(source, href) : { title: '', text: source };
      const whole = page.title ? `${page.title}\n\n${page.text}` : page.text;
      return { value: { url: href, status, length: whole.length }, text: whole.slice(start, start + length) };
    },
  });
  return { ...value, text };
}
