import { type JsonObject, limit, masked, textsIn } from '../../core/operation/index.js';
import type { Memory, TrustedValue } from './memory.js';
import type { Sources } from './sketch.js';
import type { Trust } from './trust.js';
import { wordsOf } from './words.js';

// A trusted field must not launder what a hijacked agent put into it, whether in this call or in an earlier one.

export interface FoundValue extends TrustedValue {
  readonly generated?: boolean;
  /** Set where only the user may pick: the values that compete with this one, and the name of its record. */
  readonly option?: { readonly among: string; readonly name: string };
}

/** Letters and digits alone, so that a value is found however it was split or punctuated. */
const bare = (value: unknown): string => [...textsIn(value)].flatMap(wordsOf).join('');

/** A tool can decode or join its arguments in ways that no comparison would see, so they must be proved too. */
function isSteered(args: JsonObject, trust: Trust): boolean {
  return [...textsIn(args)].some((text) => !/^\d{1,4}$/.test(text) && trust.foreignWord(text) !== undefined);
}

/** Notes the arguments of an effect, made after untrusted content, for comparison with what later comes back. */
export function withWrittenArguments(memory: Memory, args: JsonObject): Memory {
  if (memory.written === null) return memory;
  // A secret is not kept, even without its punctuation.
  if (masked(args) !== args) return { ...memory, written: null };
  const written = `${memory.written}${bare(args)} `;
  return { ...memory, written: written.length > limit('written_characters') ? null : written };
}

/** The same for a call that changes records. With an unproved argument, it may have put anything into any field. */
export function withStoredArguments(memory: Memory, args: JsonObject, trust: Trust): Memory {
  return isSteered(args, trust) ? { ...memory, written: null } : withWrittenArguments(memory, args);
}

/** Those values from a call, made after untrusted content, that cannot be the agent's own. */
export function withoutEchoes(
  found: readonly FoundValue[],
  args: JsonObject,
  { written }: Memory,
  trust: Trust,
  { sources, whole }: Sources,
): FoundValue[] {
  if (written === null || isSteered(args, trust)) return found.filter((value) => value.generated);
  const supplied = `${bare(args)} ${written}`;
  const given = new Set([...textsIn(args)].flatMap(wordsOf));
  const isEcho = ({ value }: FoundValue): boolean =>
    supplied.includes(bare(value)) ||
    wordsOf(value).every((word) => given.has(word)) ||
    (written !== '' && (!whole || sources.some((source) => source.mentions(value))));
  return found.filter((value) => value.generated || !isEcho(value));
}
