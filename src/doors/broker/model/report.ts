// The usage that a provider reports, in a whole answer or in a stream of events.
import { createParser } from 'eventsource-parser';
import { limit } from '../../../core/operation/index.js';
import type { Tokens } from './tokens.js';

type Fields = Readonly<Record<string, unknown>>;

const fieldsOf = (value: unknown): Fields => (typeof value === 'object' && value !== null ? (value as Fields) : {});
const count = (value: unknown): number => (Number.isSafeInteger(value) ? Math.max(0, value as number) : 0);

/** Anthropic counts cached tokens beside the input, where OpenAI and Gemini count them within it. */
function tokensIn(usage: Fields): Tokens | undefined {
  const given = usage.input_tokens ?? usage.prompt_tokens ?? usage.promptTokenCount;
  if (typeof given !== 'number') return undefined;
  const details = fieldsOf(usage.input_tokens_details ?? usage.prompt_tokens_details);
  const prompt = count(given) + count(usage.toolUsePromptTokenCount);
  const within = Math.min(prompt, count(details.cached_tokens ?? usage.cachedContentTokenCount));
  const written = count(usage.output_tokens ?? usage.completion_tokens ?? usage.candidatesTokenCount);
  const own: Tokens = {
    input: prompt - within,
    // A total also has the tokens of thinking, which cost what output does.
    output: Math.max(
      written + count(usage.thoughtsTokenCount),
      count(usage.total_tokens ?? usage.totalTokenCount) - prompt,
    ),
    cache_read: within + count(usage.cache_read_input_tokens),
    cache_write: count(usage.cache_creation_input_tokens),
  };
  // Where a request took several rounds, such as one to compact it, the top figures leave some out.
  const rounds = Array.isArray(usage.iterations) ? usage.iterations.map((round) => tokensIn(fieldsOf(round))) : [];
  const inAll = (kind: keyof Tokens): number =>
    Math.max(
      own[kind],
      rounds.reduce((sum, round) => sum + (round?.[kind] ?? 0), 0),
    );
  return {
    input: inAll('input'),
    output: inAll('output'),
    cache_read: inAll('cache_read'),
    cache_write: inAll('cache_write'),
  };
}

/** Reads an answer as it passes. It looks only where a provider writes, so nothing that a model says counts. */
export class Report {
  #usage: Fields = {};
  #isFinal = false;
  #held: string[] = [];
  /** The length of the whole answer, or of the event that is being read. */
  #pending = 0;
  #isJson: boolean | undefined;
  readonly #decoder = new TextDecoder();
  readonly #events = createParser({ onEvent: ({ data }) => this.#read(data) });

  see(chunk: Buffer): void {
    if (this.#pending > limit('message_bytes')) return;
    const text = this.#decoder.decode(chunk, { stream: true });
    // Not every provider names the type of its stream.
    if (text.trim()) this.#isJson ??= /^\s*[[{]/.test(text);
    this.#pending += text.length;
    if (this.#isJson) this.#held.push(text);
    else this.#events.feed(text);
  }

  /** Undefined when nothing was reported. Where the answer broke off, its output is taken to be `mostOutput`. */
  tokens(whole: boolean, mostOutput: number): Tokens | undefined {
    const isRead = whole && this.#pending <= limit('message_bytes');
    if (isRead) this.#read(this.#held.join(''));
    const tokens = tokensIn(this.#usage);
    return !tokens || (isRead && this.#isFinal) ? tokens : { ...tokens, output: Math.max(tokens.output, mostOutput) };
  }

  #read(text: string): void {
    this.#pending = 0;
    if (!text.includes('"usage')) return;
    let parsed: unknown;
    try {
      parsed = JSON.parse(text);
    } catch {
      return;
    }
    for (const event of [parsed].flat().map(fieldsOf)) {
      const { usage, usageMetadata } = { ...fieldsOf(event.response), ...event };
      const latest = usage ?? usageMetadata;
      const given = Object.entries(fieldsOf(latest ?? fieldsOf(event.message).usage));
      this.#usage = { ...this.#usage, ...Object.fromEntries(given.filter(([, value]) => value !== null)) };
      if (latest) this.#isFinal = true;
    }
  }
}
