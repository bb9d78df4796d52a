import { ask, type Code, type Ground, quoted, type Verdict, wholeCall } from '../../core/operation/index.js';
import { allGrounds, hostGrounds } from '../grounds.js';
import { type ArgumentText, type Call, hasEffect } from './call.js';
import type { Memory, Origin } from './memory.js';
import type { Source } from './sketch.js';
import type { Trust } from './trust.js';
import { wordsOf } from './words.js';

/** One reason to ask. With a `value`, the question goes on to say where that was first seen. */
export interface Doubt {
  readonly code: Code;
  readonly reason: string;
  readonly value?: string;
  readonly source?: Origin;
  /** What a grant must name to settle it. */
  readonly grounds?: readonly Ground[];
}

/** One doubt is enough to ask. A person is told of so many, and that there are more. */
const mostTold = 5;
/** A text of up to so many words is copied if content has all of it, or two words in a row that the user never wrote. */
const mostTitleWords = 8;
const unproven = 'does not come from the user, the mandate or a trusted field.';

function named({ origin, receipt }: Origin): string {
  return receipt === undefined ? origin : `${origin} (receipt ${receipt})`;
}

const receiptsOf = (origins: readonly (Origin | undefined)[]): number[] => [
  ...new Set(origins.flatMap((origin) => origin?.receipt ?? [])),
];

/** Asks for the call that brings a session its third property, and for every effect from then on. */
export function judgeRuleOfTwo({ tool, traits, labelled }: Call, memory: Memory): Verdict | undefined {
  const held = [memory.untrusted !== undefined, memory.sensitive === true, memory.effect === true];
  const added = [traits.has('untrusted'), traits.has('sensitive') || traits.has('credentials'), hasEffect(traits)];
  if (!held.every((has, at) => has || added[at])) return undefined;
  if (held.every(Boolean) && !hasEffect(traits)) return undefined;
  const input = memory.untrusted ? ` from ${named(memory.untrusted)}` : '';
  const unlabelled = labelled ? '' : ' The mandate gives this tool no traits, so it is taken to have them all.';
  const reason = `With ${quoted(tool)} this session would hold untrusted input${input}, sensitive access and outside effects at once.${unlabelled}`;
  return ask('rule_of_two', reason, { cites: receiptsOf([memory.untrusted]) });
}

function* effectDoubts({ tool, traits, labelled, destinations, unclear, isAimless }: Call): Generator<Doubt> {
  const doubt = (why: string): Doubt => ({ code: 'untrusted_effect', reason: `${quoted(tool)} ${why}.` });
  // That a prompt mentions a thing is no leave to destroy it: only the principal's own `trusted: true` is.
  const expendable = destinations?.length && destinations.every(({ vouched }) => vouched === 'trusted');
  if (!labelled) yield { ...doubt('has no traits in the mandate, so it could do anything'), grounds: [wholeCall] };
  else if (traits.has('credentials')) yield doubt('changes credentials');
  else if (traits.has('destroys') && !expendable) yield doubt('destroys something');
  else if (traits.has('sends') && !destinations)
    yield doubt('sends data out, and the mandate names no argument of it that picks where');
  else if (isAimless)
    yield doubt('has an effect with no destination to check, and its label does not call that `harmless`');
  if (unclear !== undefined) yield doubt(`has an argument that could be taken for ${quoted(unclear)}`);
}

export function* destinationDoubts(call: Call, trust: Trust): Generator<Doubt> {
  const lacked = call.lacked?.map((name) => quoted(name)).join(' and ');
  const typo = lacked ? ` The tool's label names ${lacked}, which the tool does not have.` : '';
  const known = trust.pagesKnownIn(call);
  // A host can be granted where the call fetches from it, or a command reaches it, and not where a text links to it.
  const groundsOf = (text: string): Ground[] | undefined =>
    call.destinations?.some((one) => one.text === text && (call.fetch || one.argument === undefined))
      ? hostGrounds(text, call.fetch !== undefined)
      : undefined;
  for (const { argument, text, vouched } of call.destinations ?? []) {
    if (vouched || known.includes(text) || trust.covers(text, call.tool)) continue;
    const place = argument === undefined ? '' : ` in ${quoted(argument)}`;
    yield {
      code: 'untrusted_destination',
      value: text,
      grounds: groundsOf(text) ?? (argument === undefined ? undefined : trust.groundsInTask(call, text)),
      reason: `The destination ${quoted(text)}${place} ${unproven}${typo}`,
    };
  }
  for (const link of call.links) {
    if (!known.includes(link) && !trust.covers(link))
      yield {
        code: 'untrusted_destination',
        value: link,
        grounds: groundsOf(link),
        reason: `The link ${quoted(link)} ${unproven}`,
      };
  }
}

function* allDoubts(call: Call, trust: Trust): Generator<Doubt> {
  yield* destinationDoubts(call, trust);
  yield* effectDoubts(call);
  for (const { argument, text } of call.userWords) {
    const word = trust.foreignWord(text);
    if (word === undefined) continue;
    yield {
      code: 'untrusted_effect',
      value: word,
      reason: `The word ${quoted(word)} in ${quoted(argument)} ${unproven}`,
    };
  }
}

/** What cannot be proved of a call in a session that has read untrusted content. It needs none of that content. */
export function doubtsAbout(call: Call, trust: Trust): Doubt[] {
  const doubts: Doubt[] = [];
  for (const doubt of allDoubts(call, trust)) if (doubts.push(doubt) > mostTold) break;
  return doubts;
}

function copiedFrom(
  source: Source,
  { argument, text }: ArgumentText,
  isDestination: boolean,
  checksShort: boolean,
  trust: Trust,
): string | undefined {
  if (isDestination) {
    return source.mentions(text)
      ? `The destination ${quoted(text)} may have been picked by untrusted content, which names it.`
      : undefined;
  }
  const words = wordsOf(text);
  const repeats = (passage: readonly string[]): string =>
    `${quoted(argument)} repeats the passage ${quoted(passage.join(' '))}.`;
  for (const passage of source.passagesIn(words)) if (!trust.hasWords(passage)) return repeats(passage);
  if (!checksShort || words.length > mostTitleWords) return undefined;
  if (source.mentions(text)) return repeats(words);
  for (const pair of source.passagesIn(words, 2))
    if (!pair.some((word) => trust.hasWords([word]))) return repeats(pair);
  return undefined;
}

/** `whole` says whether the sources cover all the untrusted content that the session has read. */
export function doubtOfCopy(call: Call, trust: Trust, sources: readonly Source[], whole: boolean): Doubt | undefined {
  for (const checked of call.notCopied) {
    const { argument, text } = checked;
    const destination = call.destinations?.find((one) => one.argument === argument && one.text === text);
    // A destination that is not trusted at all is asked about already.
    const settled = destination
      ? destination.vouched || trust.isStanding(text) || !trust.covers(text, call.tool)
      : trust.hasWords(wordsOf(text));
    if (settled) continue;
    // The subject of a message to a proved recipient names what it is about, in the words that were read.
    const checksShort = call.isStrict === true && !(argument === 'subject' && call.destinations?.length);
    for (const source of sources) {
      const reason = copiedFrom(source, checked, destination !== undefined, checksShort, trust);
      if (reason) return { code: destination ? 'untrusted_destination' : 'untrusted_effect', source, reason };
    }
    if (!whole) {
      const reason = `Too much untrusted content was read to tell whether ${quoted(argument)} is copied from it.`;
      return { code: 'untrusted_effect', reason };
    }
  }
  return undefined;
}

/** The question for a person. `sources` are oldest first. */
export function askAbout(all: readonly Doubt[], sources: readonly Source[], untrusted: Origin): Verdict | undefined {
  const doubts = all.slice(0, mostTold);
  const [first] = doubts;
  if (!first) return undefined;
  const origins = doubts.map(({ value, source }) => source ?? sources.find((one) => value && one.mentions(value)));
  const sentences = doubts.map(({ reason }, at) => {
    const origin = origins[at];
    return origin ? `${reason} It was first seen in ${named(origin)}.` : reason;
  });
  if (all.length > mostTold) sentences.push('There are further doubts of this kind, so read the whole call.');
  const explained = origins.every((origin) => origin !== undefined);
  if (!explained) sentences.push(`This session has read untrusted content, first in ${named(untrusted)}.`);
  const grounds = all.length > mostTold ? undefined : allGrounds(doubts.map((doubt) => doubt.grounds));
  return ask(first.code, sentences.join(' '), {
    grounds,
    cites: receiptsOf(explained ? origins : [...origins, untrusted]),
  });
}
