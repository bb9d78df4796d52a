export const longestExcerpt = 4000;

/** A text in pieces that each fit a card. A piece ends between words where it can, so that no link is cut in two. */
export function partsOf(text: string): string[] {
  const parts: string[] = [];
  for (let at = 0; at < text.length; ) {
    const window = text.slice(at, at + longestExcerpt + 1);
    const gap = Math.max(window.lastIndexOf('\n'), window.lastIndexOf(' '));
    const length = window.length <= longestExcerpt ? window.length : gap > longestExcerpt / 4 ? gap : longestExcerpt;
    parts.push(window.slice(0, length).trim());
    at += length;
  }
  return parts;
}
