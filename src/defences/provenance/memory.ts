import { limit } from '../../core/operation/index.js';
import type { Plan } from './plan.js';

const longestTrustedValue = 512;

export interface TrustedValue {
  readonly value: string;
  /** Patterns of the tools that may use it as a destination. Default: all. */
  readonly for?: readonly string[];
}

export interface Origin {
  /** Completes "first seen in …". */
  readonly origin: string;
  readonly receipt?: number;
}

/** A larger record that belongs to a session. */
export interface Attachment {
  readonly id: string;
  readonly size: number;
  /** Its row, until the memory is saved. */
  readonly unsaved?: object;
}

/** What the guard remembers of one session. Every part is bounded, and forgetting only ever costs trust. */
export interface Memory {
  readonly prompts: readonly string[];
  readonly trusted: readonly TrustedValue[];
  /** What the session itself made. The agent named it, so it serves as a destination and vouches for no word. */
  readonly made?: readonly TrustedValue[];
  /** The first untrusted content. */
  readonly untrusted?: Origin;
  readonly sensitive?: boolean;
  readonly effect?: boolean;
  readonly sources: readonly Attachment[];
  /** Whether some untrusted content is in none of the sources. */
  readonly forgot?: boolean;
  /** What the agent has stored through tools since, in bare letters and digits; null once it could be anything. */
  readonly written: string | null;
  readonly handles: readonly Attachment[];
  readonly plan?: Plan;
  /** Hashes of the addresses that were read, and of the links that may be followed. */
  readonly pages?: readonly string[];
  readonly links?: readonly string[];
  /** How many links were followed since the user's last new prompt. */
  readonly followed?: number;
  /** The server whose browser was last sent to this machine. */
  readonly localBrowser?: string;
}

export const cleanMemory: Memory = { prompts: [], trusted: [], sources: [], written: '', handles: [] };

/** Stands in for a record that should exist and does not: the session may have read and touched anything. */
export const lostMemory: Memory = {
  ...cleanMemory,
  untrusted: { origin: 'a part of this session that is no longer on record' },
  sensitive: true,
  effect: true,
  forgot: true,
  written: null,
};

/** The newest items whose sizes fit together. */
export function newest<Item>(items: readonly Item[], most: number, sizeOf: (item: Item) => number): Item[] {
  let room = most;
  const tooMany = items.findLastIndex((item) => {
    room -= sizeOf(item);
    return room < 0;
  });
  return items.slice(tooMany + 1);
}

export function withPrompt(memory: Memory, prompt: string): Memory {
  const most = limit('prompt_characters');
  // A cut in the middle of a value would make its first half trusted.
  const space = Math.max(prompt.lastIndexOf(' ', most), prompt.lastIndexOf('\n', most), 0);
  const kept = prompt.length > most ? prompt.slice(0, space) : prompt;
  if (!kept || memory.prompts.includes(kept)) return memory;
  return { ...memory, followed: undefined, prompts: newest([...memory.prompts, kept], most, (text) => text.length) };
}

export function withTrusted(memory: Memory, values: readonly TrustedValue[]): Memory {
  const keyOf = (trusted: TrustedValue): string => JSON.stringify([trusted.value, trusted.for]);
  const known = new Set(memory.trusted.map(keyOf));
  const added = values.filter(
    (trusted) => trusted.value.length <= longestTrustedValue && !known.has(keyOf(trusted)) && known.add(keyOf(trusted)),
  );
  return added.length > 0
    ? { ...memory, trusted: [...memory.trusted, ...added].slice(-limit('trusted_values')) }
    : memory;
}

export function withMade(memory: Memory, values: readonly TrustedValue[] = []): Memory {
  if (values.length === 0) return memory;
  return { ...memory, made: withTrusted({ ...memory, trusted: memory.made ?? [] }, values).trusted };
}

/** The memory with none of its texts. It trusts nothing, and stays as exposed as it was. */
export function withoutValues(memory: Memory): Memory {
  const { untrusted, sources } = memory;
  return {
    ...memory,
    prompts: [],
    trusted: [],
    made: undefined,
    pages: undefined,
    links: undefined,
    untrusted: untrusted && { origin: 'content whose record was erased', receipt: untrusted.receipt },
    sources: [],
    forgot: memory.forgot || sources.length > 0,
    // An echo is told by the sources as well as by what was written.
    written: memory.written === '' && sources.length === 0 ? '' : null,
  };
}

/** `memory`, once it has also been exposed to all that `other` has. No trust is carried over. */
export function withExposureOf(memory: Memory, other: Memory): Memory {
  return {
    ...memory,
    untrusted: memory.untrusted ?? other.untrusted,
    sensitive: memory.sensitive || other.sensitive,
    effect: memory.effect || other.effect,
    forgot: memory.forgot || other.untrusted !== undefined,
    written: other.written === '' ? memory.written : null,
  };
}
