import { InputError } from '../../../core/operation/index.js';

export function percentDecoded(text: string, where: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new InputError(`The ${where} has a percent sign that does not encode UTF-8.`);
  }
}

/** Servers differ on whether a plus sign in a path is a space, so it stays as it was written. */
const encoded = (piece: string): string =>
  encodeURIComponent(piece).replace(/%(24|26|2C|3A|3D|40)/g, decodeURIComponent);

function segmentOf(written: string, isLast: boolean): string {
  const pieces = written.split('+').map((piece) => percentDecoded(piece, 'path'));
  const text = pieces.join('+');
  const parts = text.split('/');
  const refuse = (what: string): never => {
    throw new InputError(`The path has ${what}, which servers read in different ways.`);
  };
  if (written.includes(';')) refuse('a semicolon');
  if (/[\\\p{Cc}]/u.test(text)) refuse('a backslash or a control character');
  if (/%[\da-f]{2}/i.test(text)) refuse('an encoded percent-encoding');
  if (parts.some((part) => /^\.{1,2}\s*(;|$)/.test(part))) refuse('a dot segment');
  if (parts.includes('') && !(isLast && text === '')) refuse('an empty segment');
  return pieces.map(encoded).join('+');
}

/** The one spelling of a path: only what must be is percent-encoded, in upper case. */
export function canonicalPath(path: string): string {
  if (!/^\/[!"$-~]*$/.test(path)) throw new InputError('The path must begin with a slash, and be ASCII with no #.');
  const segments = path.split('/').slice(1);
  return `/${segments.map((segment, at) => segmentOf(segment, at === segments.length - 1)).join('/')}`;
}
