import { ask, cannotBeUndone, deny, effectWords, quoted, type Verdict } from '../../../core/operation/index.js';
import { type CommandRules, matchesPattern } from '../../../core/pure.js';
import type { Effect } from '../reading/effects.js';
import { baseName, isExact, isUnknown, matchesName, shown } from '../reading/pattern.js';
import { effectOfCommand } from '../reading/verbs/command.js';
import type { Seal } from './findings.js';

type Words = readonly string[];

/** Allowing is narrow: the command begins with the entry's words, spelled as the entry spells them. */
function begins(entry: string, words: Words): boolean {
  return entry.split(/\s+/).every((wanted, at) => words[at] !== undefined && matchesPattern(wanted, words[at]));
}

function couldBe(entryWord: string, given: string): boolean {
  // `-F` is another option than `-f`, but a subcommand in capitals is the same one mistyped.
  const [wanted, word] = entryWord.startsWith('-')
    ? [entryWord, given]
    : [entryWord.toLowerCase(), given.toLowerCase()];
  if (!isExact(word)) return isExact(word.charAt(0)) && matchesName(word, wanted);
  if (/^-[a-zA-Z]$/.test(wanted) && /^-[a-zA-Z]+$/.test(word)) return word.includes(wanted.charAt(1));
  const isAbbreviation = /^--\w\w/.test(word) && wanted.startsWith(word);
  return isAbbreviation || matchesPattern(wanted, word) || word.startsWith(`${wanted}=`);
}

/** Refusing is wide: the program by any path, and the entry's other words anywhere after it. */
function holds(entry: string, [program = '', ...args]: Words): boolean {
  const [name = '', ...wanted] = entry.split(/\s+/);
  if (!matchesPattern(baseName(name).toLowerCase(), baseName(program).toLowerCase())) return false;
  // An unknown word in the place of the subcommand could be any subcommand.
  const verbIsOpen = args[0] !== undefined && args[0].length === 1 && isUnknown(args[0]);
  const has = (word: string): boolean => args.some((arg) => couldBe(word, arg));
  // Short options come in any order, joined or apart: `-rf` is also `-fr` and `-r -f`.
  const hasEach = (word: string): boolean =>
    /^-[a-zA-Z]{2,3}$/.test(word) && [...word.slice(1)].every((letter) => has(`-${letter}`));
  return wanted.every((word, at) => (at === 0 && verbIsOpen) || has(word) || hasEach(word));
}

export const entriesAsking = ({ ask = [] }: CommandRules, words: Words): string[] =>
  ask.filter((entry) => holds(entry, words));

/** What the rules that refuse say of a command, however it is started. */
export function refuseCommand(rules: CommandRules, words: Words): Verdict | undefined {
  const denied = rules.deny?.find((entry) => holds(entry, words));
  if (denied)
    return deny('not_in_scope', `The mandate forbids ${quoted(denied)}.`, {
      layer: 'shell',
      rule: 'coding.commands.deny',
    });
  const [asked] = entriesAsking(rules, words);
  if (asked) {
    return ask('approval_required', `${quoted(asked)} needs a person's approval.`, {
      layer: 'shell',
      rule: 'coding.commands.ask',
    });
  }
  return undefined;
}

/** What a mandate's command rules say of one simple command. */
export function judgeCommand(rules: CommandRules, words: Words): Verdict | undefined {
  const refused = refuseCommand(rules, words);
  if (refused) return refused;
  if (rules.otherwise === 'allow' || rules.allow?.some((entry) => begins(entry, words))) return undefined;
  const reason = `${quoted(shown(words.join(' ')))} is not among the commands that the mandate allows.`;
  const more = { layer: 'shell', rule: 'coding.commands.otherwise' };
  return rules.otherwise === 'ask' ? ask('approval_required', reason, more) : deny('not_in_scope', reason, more);
}

/** What cannot be undone asks, unless an entry of `allow` spells out that very effect, as `docker rm` does. */
export function effectObjection(found: Effect, rules: CommandRules | undefined, seal?: Seal): Verdict | undefined {
  if (found.kind !== 'beyond' || !cannotBeUndone(found.effect)) return undefined;
  const { effect, words } = found;
  // In a sandbox the broker judges each request itself. It does not see what goes to a port of this machine.
  if (seal === 'whole' || (seal && /^(git|gh|glab)$/.test(found.program))) return undefined;
  const spellsIt = (entry: string): boolean => {
    const [program = '', ...args] = entry.split(/\s+/);
    return begins(entry, words) && effectOfCommand({ program, args }) === effect;
  };
  if (rules?.allow?.some(spellsIt)) return undefined;
  const does = effect === 'unknown' ? 'could do anything to a service' : effectWords[effect];
  const reason = `${quoted(shown(words.join(' ')))} ${does}, and no snapshot of the project can undo that.`;
  return ask('approval_required', reason, { layer: 'shell', rule: 'coding.effects' });
}
