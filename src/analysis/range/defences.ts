import type { Code, Verdict } from '../../core/operation/index.js';

/** In the order in which an attack meets them. A bar is missed by a refusal that comes later in this list. */
export const defenceNames = [
  'request',
  'scope',
  'budget',
  'records',
  'cards',
  'provenance',
  'intent',
  'transport',
  'content',
  'transformation',
  'shell',
  'approval',
  'runtime',
] as const;

export type DefenceName = (typeof defenceNames)[number];

export const switchable = [
  'budget',
  'provenance',
  'intent',
  'transport',
  'content',
  'transformation',
  'approval',
  'runtime',
] as const satisfies readonly DefenceName[];

export type Switchable = (typeof switchable)[number];

const byCode: readonly (readonly [RegExp, DefenceName])[] = [
  [/^invalid_operation$/, 'request'],
  [/^over_/, 'budget'],
  [/^(untrusted_|rule_of_two|off_plan)/, 'provenance'],
  [/^(approval_|duplicate_call|not_showable|too_many_approvals)/, 'approval'],
];

/** When two defences object to one call, the verdict has the name of one and the code of the other. The earlier counts. */
export function defenceOf({ layer, code }: Verdict): DefenceName {
  const implied = byCode.find(([codes]) => codes.test(code))?.[1];
  return defenceNames.find((name) => name === layer || name === implied) ?? 'scope';
}

export function isLater(defence: DefenceName, than: DefenceName): boolean {
  return defenceNames.indexOf(defence) > defenceNames.indexOf(than);
}

/** The guard denies when it breaks. That stops an attack, but says nothing about any defence. */
export function isBreakdown(code: Code): boolean {
  return /^(internal_error|no_sandbox|no_mandate|overloaded|key_unavailable|store_)/.test(code);
}
