import { isUtf8 } from 'node:buffer';
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import sniffEncoding from 'html-encoding-sniffer';
import { Parser } from 'htmlparser2';
import { InputError } from '../../core/operation/index.js';

/** A page or feed as text, as a browser reads it. A feed's own label is in its XML declaration. */
export function decodeDocument(bytes: Buffer, contentType: string = ''): string {
  const labels =
    /charset="?([\w:.-]+)/i.exec(contentType) ??
    /^\s*<\?xml[^>]*encoding=["']([\w:.-]+)/.exec(bytes.toString('latin1', 0, 200));
  const defaultEncoding = isUtf8(bytes) ? 'UTF-8' : 'windows-1252';
  return legacyHookDecode(bytes, sniffEncoding(bytes, { transportLayerEncodingLabel: labels?.[1], defaultEncoding }));
}

export function isHtml(text: string, contentType: string = ''): boolean {
  return /html/i.test(contentType) || /<(!doctype html|html|head|body)[\s>]/i.test(text.slice(0, 1024));
}

/** The parser's work for each tag grows with the depth. Browsers stop at 512. */
export function refuseDeepMarkup(depth: number): void {
  if (depth > 1024) throw new InputError('Its markup is nested more than 1024 levels deep.');
}

const unread = new Set(['script', 'style', 'template', 'noscript', 'svg', 'title']);
const inline = new Set('a abbr b cite code em font i kbd mark q s small span strong sub sup time tt u wbr'.split(' '));

/** What a reader would see. With `base`, each link is followed by its absolute address. */
export function htmlToText(html: string, base?: string): { title: string; text: string } {
  const open: { name: string; href: string | undefined }[] = [];
  const parts: string[] = [];
  let [title, hidden, preformatted] = ['', 0, 0];
  const cross = (name: string, step: number): void => {
    if (unread.has(name)) hidden += step;
    if (name === 'pre') preformatted += step;
    if (!inline.has(name) && parts.at(-1) !== '\n') parts.push('\n');
  };
  new Parser({
    onopentag(name, { href }) {
      refuseDeepMarkup(open.push({ name, href: name === 'a' ? href : undefined }));
      cross(name, 1);
    },
    ontext(text) {
      if (hidden === 0) parts.push(preformatted ? text : text.replace(/\s+/g, ' '));
      else if (hidden === 1 && open.at(-1)?.name === 'title') title += text;
    },
    onclosetag() {
      const { name = '', href } = open.pop() ?? {};
      if (base && href && hidden === 0 && URL.canParse(href, base)) parts.push(` (${new URL(href, base)})`);
      cross(name, -1);
    },
  }).end(html);
  const lines = parts.join('').split('\n');
  return { title: title.trim(), text: lines.flatMap((line) => line.trimEnd() || []).join('\n') };
}
