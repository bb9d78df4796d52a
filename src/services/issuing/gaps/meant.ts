// Issuing refuses a misspelled restriction, but a mandate that is already signed may have one. What its writer meant
// cannot be known for sure, so a call that it might mean asks.
import { existsSync } from 'node:fs';
import type { Defence } from '../../../core/index.js';
import { ask, folded, type Operation, textsIn, type Verdict } from '../../../core/operation/index.js';
import {
  type CallRule,
  compileDeniedArguments,
  compileLookup,
  type Mandate,
  mightName,
  once,
} from '../../../core/pure.js';
import { shellTools } from '../../../defences/shell/describe.js';
import { usualName } from '../host-tools.js';
import { placeText } from '../place.js';
import type { Place } from './gap.js';
import { type Misspelling, misspelled } from './misspelled.js';

const wordsIn = (text: string): string[] => folded(text).match(/[\p{L}\p{N}]+/gu) ?? [];

/** Whether, for one of the entries in the spelling, each of its words begins a word of the texts. */
function mightMean(spelling: string, texts: Iterable<string>): boolean {
  const words = [...texts].flatMap((text) => [...wordsIn(text), ...wordsIn(text.replace(/(?<=[a-z])(?=[A-Z])/g, ' '))]);
  return spelling
    .trim()
    .replace(/^(Bash|Shell)\(|^mcp__|\/[gimsu]{1,3}$|\(\?[a-z]+[:)]|\\+[bdsw]|\[[^\]]*\]|\{[\d,]+\}/gi, ' ')
    .split(/[,;|\n]+|:(?=[/~][^/])/)
    .filter((entry) => entry.trim())
    .some((entry) => wordsIn(entry).every((wanted) => words.some((word) => word.startsWith(wanted))));
}

function ruleMightMean(rule: CallRule, gaps: readonly Misspelling[], operation: Operation): boolean {
  const { tool, args, context } = operation;
  const textsAt = (...place: Place): string[] =>
    gaps.flatMap(({ path, text }) => (place.every((step, at) => path[at + 3] === step) ? text : []));
  const [, name = rule.tool] = /^mcp__.*?__(.+)/.exec(rule.tool) ?? [];
  const isTool = textsAt('tool').length
    ? usualName(rule.tool) === tool ||
      mightMean(name, [tool, context.server ?? '', ...(/[ (]/.test(name) && !/[,|]/.test(name) ? textsIn(args) : [])])
    : mightName(rule.tool, tool);
  const { server = context.server } = rule;
  const isServer = context.server === undefined || mightMean(server ?? '', [context.server]);
  if (!isTool || !isServer) return false;
  return Object.entries(rule.args ?? {}).every(([key, tests]) => {
    const texts = textsAt('args', key);
    const keys = texts.includes(key) ? Object.keys(args).filter((given) => mightMean(key, [given])) : [key];
    return keys.some((given) => {
      const values = compileLookup(given)(args).values.flatMap((value) => [...textsIn(value)]);
      const places = values.flatMap((value) =>
        Object.hasOwn(context.paths ?? {}, value) ? context.paths?.[value] : [],
      );
      const found = [...values, ...places].filter((text) => text !== undefined);
      const isMeant = found.length > 0 && texts.some((text) => text !== key && mightMean(text, found));
      return isMeant || compileDeniedArguments({ tool, args: { [given]: tests } })(operation);
    });
  });
}

const restrictionAt = ({ scope }: Mandate, [, section, at]: Place): CallRule | undefined => {
  const rule = section === 'deny_calls' || section === 'allow_calls' ? scope[section][Number(at)] : undefined;
  return section === 'deny_calls' || rule?.approval ? rule : undefined;
};

const isCommand = ([, section, list]: Place): boolean => section === 'commands' && list !== 'allow';

const gapsOf = once((mandate: Mandate): Misspelling[] => [
  ...misspelled(mandate, existsSync, (path) => isCommand(path) || restrictionAt(mandate, path) !== undefined),
]);

function judge(operation: Operation, mandate: Mandate): Verdict | undefined {
  const { tool, args } = operation;
  const gaps = gapsOf(mandate);
  const met = gaps.find(({ path, text }) => {
    const rule = restrictionAt(mandate, path);
    const isShell = shellTools.test(tool) || mandate.coding?.shell_tools?.includes(tool);
    if (!rule) return isShell && mightMean(text, textsIn(args));
    const own = gaps.filter((gap) => restrictionAt(mandate, gap.path) === rule);
    return ruleMightMean(rule, own, operation);
  });
  if (!met) return undefined;
  const reason = `The mandate may mean to restrict this call, so a person must approve it. In ${placeText(met.path)}, ${met.cause}`;
  return ask('approval_required', reason);
}

export const misspelledRestrictions: Defence = {
  name: 'misspelled',
  appliesTo: (mandate) => gapsOf(mandate).length > 0,
  call: { judge: (operation, _, { mandate }) => judge(operation, mandate) },
};
