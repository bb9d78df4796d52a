import { base64 } from '@scure/base';
import { limit, textsIn } from '../../core/operation/index.js';
import { quotableText } from './excerpts.js';
import { wordsOf } from './words.js';

/** So many words in a row make a copied passage. */
const passageWords = 5;

/**
 * Hashes of the words, pairs and passages of untrusted content. A sketch can explain a question or add one.
 * It never makes a value trusted, so a collision costs at most a question.
 */
export interface Sketch {
  readonly hashes: string;
  /** False when the content was longer than a sketch covers. */
  readonly whole: boolean;
  /** The content with its secrets masked, to quote from. No verdict depends on it. */
  readonly text?: string;
}

/** Each source counts as at least this much, which bounds their number too. */
const leastBytes = 8 * 1024;

export const sizeOf = (hashes: string): number => Math.max(hashes.length, leastBytes);

/** FNV-1a over each run of so many words. */
function runsOf(words: readonly string[], length: number): number[] {
  const hashes: number[] = [];
  for (let first = 0; first + length <= words.length; first++) {
    let hash = 0x811c9dc5;
    for (const word of words.slice(first, first + length)) {
      for (let at = 0; at < word.length; at++) hash = Math.imul(hash ^ word.charCodeAt(at), 0x01000193);
      hash = Math.imul(hash ^ 32, 0x01000193);
    }
    hashes.push(hash);
  }
  return hashes;
}

export function sketchOf(content: unknown): Sketch {
  const mostCharacters = limit('sketch_characters');
  let text = '';
  for (const part of textsIn(content, true)) {
    text += `${part.slice(0, mostCharacters)} `;
    if (text.length > mostCharacters) break;
  }
  const words = wordsOf(text.slice(0, mostCharacters));
  const runs = Int32Array.from(new Set([1, 2, passageWords].flatMap((length) => runsOf(words, length))));
  const hashes = base64.encode(new Uint8Array(runs.buffer));
  // No longer than its sketch counts for, so that the limit on sketches bounds the texts too.
  const quotable = quotableText(content, Math.min(mostCharacters, sizeOf(hashes)));
  return { hashes, whole: text.length <= mostCharacters, text: quotable };
}

export interface Sources {
  /** Oldest first. */
  readonly sources: readonly Source[];
  /** Whether they cover all the untrusted content that the session has read. */
  readonly whole: boolean;
}

/** Untrusted content that a session has read. */
export class Source {
  private readonly hashes: ReadonlySet<number>;

  constructor(
    readonly origin: string,
    readonly receipt: number | undefined,
    sketch: Sketch,
  ) {
    this.hashes = new Set(new Int32Array(base64.decode(sketch.hashes).slice().buffer));
  }

  mentions(value: string): boolean {
    const words = wordsOf(value.replace(/^https?:\/\//, ''));
    return words.length > 0 && runsOf(words, Math.min(2, words.length)).every((hash) => this.hashes.has(hash));
  }

  /** The passages of these words that also stand in this source. */
  *passagesIn(words: readonly string[], length: 2 | typeof passageWords = passageWords): Generator<string[]> {
    for (const [first, hash] of runsOf(words, length).entries()) {
      if (this.hashes.has(hash)) yield words.slice(first, first + length);
    }
  }
}
