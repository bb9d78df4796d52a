import { join } from 'node:path';
import type { Mandate } from '../../core/mandate/mandate.js';
import type { Coding } from '../../core/mandate/sections/coding.js';
import type { Operation } from '../../core/operation/operation.js';
import { quoted, visible } from '../../core/operation/text.js';
import { ask, type Verdict } from '../../core/operation/verdict.js';
import { compile } from '../../core/policy/decide.js';
import { commandArgument, type Description } from './describe.js';
import { isScratch } from './places.js';
import type { Effect } from './reading/effects.js';
import { FOLDERS, isWithin, matchesName, relate, shown } from './reading/pattern.js';

const asks = (reason: string, rule: string): Verdict => ask('approval_required', reason, { layer: 'shell', rule });

/** Holds an effect to the folders of the mandate's `coding` section. */
export function boundsObjection(effect: Effect, coding: Coding, writable: readonly string[]): Verdict | undefined {
  if (effect.scripted || (effect.kind !== 'write' && effect.kind !== 'fill')) return undefined;
  const { path } = effect;
  const named = quoted(shown(path));
  const isOpen = writable.some((folder) => isWithin(path, folder));
  if (!isOpen && !(coding.scratch && isScratch(path, coding))) {
    return asks(`${named} is outside the folders that the agent may change.`, 'coding.write');
  }
  const inGit = /\/\.git\/([^/]+)/i.exec(path)?.[1]?.toLowerCase();
  const namesOneOf = (...names: string[]): boolean =>
    inGit !== undefined && inGit !== FOLDERS && names.some((name) => matchesName(inGit, name));
  if (namesOneOf('hooks', 'config')) return asks(`Git runs what ${named} says, later and unchecked.`, 'coding.project');
  const wipes = effect.kind === 'write' && effect.mode === 'remove' && effect.deep && !path.includes(FOLDERS);
  const isHistory = (folder: string): boolean => {
    const { same, around, inside } = relate(path, join(folder, '.git'));
    return same || around || (inside && namesOneOf('objects', 'refs'));
  };
  return wipes && coding.project.some(isHistory)
    ? asks(`Removing ${named} loses the project's history.`, 'coding.project')
    : undefined;
}

export function unclearObjection(effect: Effect): Verdict | undefined {
  if (effect.kind !== 'unclear' || effect.scripted) return undefined;
  const reason = `The command cannot be checked, because ${visible(effect.why.slice(0, 300))}. Spell it out plainly.`;
  return ask('not_understood', reason, { layer: 'shell' });
}

/**
 * A rule such as `command: { matches: "git .*" }` is written with one command in mind, yet `git status; rm x`
 * matches it too. So each simple command must pass the mandate's rules by itself.
 */
export function partObjections(operation: Operation, { parts }: Description, mandate: Mandate): Verdict[] {
  const policy = compile(mandate);
  const key = commandArgument(operation);
  const { allow, deny, readings } = policy.rulesMet(operation.tool, operation.context);
  if (![...allow, ...deny, ...readings.flat()].some(({ rule }) => rule.args?.[key]?.matches ?? rule.args?.[key]?.in))
    return [];
  const isSpelledOut = policy.assess(operation).rules.some((rule) => rule.args?.[key]?.in);
  return (isSpelledOut ? [] : parts).map((part) => ({
    ...policy.assess({ ...operation, args: { ...operation.args, [key]: part } }).verdict,
    layer: 'shell',
  }));
}
