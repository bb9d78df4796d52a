/** A stretch of text between spaces, without the punctuation that a sentence puts around it. */
export interface Token {
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

const opening = new Set("([{'‘“«*_");
const closing = new Set(".,;:!?)]}'’”»*_");

export function tokensOf(text: string): Token[] {
  const tokens: Token[] = [];
  // A Markdown link has no space between its label and its target.
  for (const match of text.replaceAll('](', '  ').matchAll(/[^\s<>"`]+/g)) {
    let start = match.index;
    let end = start + match[0].length;
    while (start < end && opening.has(text.charAt(start))) start++;
    while (start < end && closing.has(text.charAt(end - 1))) end--;
    if (start < end) tokens.push({ text: text.slice(start, end), start, end });
  }
  return tokens;
}

/** Runs of letters and digits in one spelling. Escapes such as `\n`, left by a serializer, part words too. */
export function wordsOf(text: string): string[] {
  const plain = text.replace(/\\[nrt]/g, ' ').normalize('NFKC');
  return plain.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}
