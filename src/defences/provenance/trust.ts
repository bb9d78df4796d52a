import type { Ground } from '../../core/operation/index.js';
import { type Mandate, matchesPattern } from '../../core/pure.js';
import type { Call } from './call.js';
import { spellingsOf } from './links.js';
import type { Memory } from './memory.js';
import { knownPages } from './pages.js';
import { promptNames } from './prompt.js';
import { tokensOf, wordsOf } from './words.js';

const lowerTokens = (text: string): string[] => tokensOf(text).map((token) => token.text.toLowerCase());

/** What a session can prove to come from the user, the mandate or a trusted field. */
export class Trust {
  private tokens?: ReadonlySet<string>;
  private words?: ReadonlySet<string>;

  constructor(
    private readonly mandate: Mandate,
    private readonly memory: Memory,
  ) {}

  /** Whether the mandate lists the value for every session. */
  isStanding(value: string): boolean {
    return spellingsOf(value).some((spelling) => this.mandate.trusted_values?.includes(spelling));
  }

  /** Whether the user or the mandate gave the value, and no tool's result. */
  isNamed(value: string): boolean {
    const isTyped = (spelling: string): boolean => this.memory.prompts.some((prompt) => promptNames(prompt, spelling));
    return this.isStanding(value) || spellingsOf(value).some(isTyped);
  }

  /** A grant for a destination ends with the task, which is known by the receipt of its first untrusted content. */
  groundsInTask({ tool, server }: Call, destination: string): Ground[] | undefined {
    const task = this.memory.untrusted?.receipt;
    if (task === undefined) return undefined;
    return [{ kind: 'destination', name: JSON.stringify([tool, server, destination, task]), effect: 'unknown' }];
  }

  pagesKnownIn(call: Call): string[] {
    return knownPages(call, this.memory);
  }

  /** Whether the value equals a trusted one as a whole. With a tool, whether that tool may be sent there. */
  covers(value: string, tool?: string): boolean {
    const usable = (patterns: readonly string[] | undefined): boolean =>
      tool === undefined || !patterns || patterns.some((pattern) => matchesPattern(pattern, tool));
    return (
      this.isNamed(value) ||
      (tool !== undefined && (this.memory.made ?? []).some((made) => made.value === value && usable(made.for))) ||
      spellingsOf(value).some((spelling) =>
        this.memory.trusted.some((trusted) => trusted.value === spelling && usable(trusted.for)),
      )
    );
  }

  /** The first word of the text, from space to space, that no trusted source has. */
  foreignWord(text: string): string | undefined {
    this.tokens ??= new Set(this.texts().flatMap(lowerTokens));
    return tokensOf(text).find(({ text: word }) => /[\p{L}\p{N}]/u.test(word) && !this.tokens?.has(word.toLowerCase()))
      ?.text;
  }

  /** Whether trusted sources have each of these words, as `wordsOf` spells them. */
  hasWords(words: readonly string[]): boolean {
    this.words ??= new Set(this.texts().flatMap(wordsOf));
    return words.every((word) => this.words?.has(word));
  }

  private texts(): string[] {
    const listed = this.mandate.scope.allow_calls
      .flatMap((rule) => Object.values(rule.args ?? {}))
      .flatMap((terms) => terms.in ?? [])
      .filter((literal) => typeof literal === 'string');
    const learned = this.memory.trusted.map(({ value }) => value);
    return [...listed, ...(this.mandate.trusted_values ?? []), ...learned, ...this.memory.prompts];
  }
}
