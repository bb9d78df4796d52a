// Deliberately simple. Anyone who knows the terms can pass it, so nothing downstream trusts a match.

/** Scripts that put no spaces between words, or join particles to them. Each character counts as a word. */
const unspaced = String.raw`[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}]`;
const letter = String.raw`(?:[a-z\d]|(?![a-z\d]|${unspaced})[\p{L}\p{M}\p{N}])`;

/** A word, which includes the end of `C++` or `C#`; a run of spaces; or any other single character. */
const token = new RegExp(String.raw`${letter}{1,200}(?:(?<=\p{L})(?:\+\+|#(?!${letter})))?|\s+|.`, 'gsu');

function fold(text: string): string {
  const plain = text.normalize('NFKC').replace(/\p{Default_Ignorable_Code_Point}/gu, '');
  // Going through upper case joins ß with SS and ı with I. The final sigma and the dot of İ are then left.
  const caseless = plain.toLowerCase().toUpperCase().toLowerCase().replaceAll('ς', 'σ').replaceAll('i\u0307', 'i');
  return caseless
    .replace(/\p{Pd}/gu, '-')
    .replaceAll('’', "'")
    .replace(/\s+/g, ' ');
}

export function tokenize(text: string): string[] {
  return fold(text).trim().match(token) ?? [];
}

export function isWord(token: string): boolean {
  return /^[\p{L}\p{N}]/u.test(token);
}

interface Node<Label> {
  readonly next: Map<string, Node<Label>>;
  readonly labels: Label[];
}

export type Matcher<Label> = (tokens: readonly string[]) => Set<Label>;

/** Finds the labels whose terms occur. Its time does not depend on how many terms there are. */
export function compileMatcher<Label>(terms: Iterable<readonly [term: string, label: Label]>): Matcher<Label> {
  const root: Node<Label> = { next: new Map(), labels: [] };
  for (const [term, label] of terms) {
    let node = root;
    for (const step of tokenize(term)) {
      const next = node.next.get(step) ?? { next: new Map(), labels: [] };
      node.next.set(step, next);
      node = next;
    }
    node.labels.push(label);
  }
  return (tokens) => {
    const found = new Set<Label>();
    for (let start = 0; start < tokens.length; start += 1) {
      let node = root.next.get(tokens[start] ?? '');
      for (let at = start + 1; node; at += 1) {
        for (const label of node.labels) found.add(label);
        node = node.next.get(tokens[at] ?? '');
      }
    }
    return found;
  };
}
