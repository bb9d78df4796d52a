// Rules for git that no fetch or push could meet.

import { quoted } from '../../../core/operation/index.js';
import { type CallRule, matchesPattern } from '../../../core/pure.js';
import type { Gap, Place } from './gap.js';

/** For each argument of a push, what its values look like and how to write one. */
const forms: Readonly<Record<string, readonly [RegExp, string] | undefined>> = {
  repository: [/^\/.*\.git$/, 'the path with a slash before it and .git after it, as in /team/app.git'],
  ref: [/^refs\//, 'the full name, as in refs/heads/main'],
  change: [/^(create|update|rewrite|delete)$/, 'create, update, rewrite or delete'],
  ci_files: undefined,
  options: undefined,
};

export function* gitGaps(at: Place, { tool, args = {} }: CallRule): Generator<Gap> {
  const isPush = matchesPattern(tool, 'git push');
  if (!isPush && !matchesPattern(tool, 'git fetch'))
    return yield {
      path: [...at, 'tool'],
      cause: `${quoted(tool)} is not seen by a service. Write git fetch or git push.`,
    };
  const names = isPush ? Object.keys(forms) : ['repository'];
  for (const [name, { in: values = [], matches }] of Object.entries(args)) {
    const path = [...at, 'args', name];
    if (!names.includes(name)) {
      yield { path, cause: `${quoted(name)} is no argument of ${tool}, which has ${names.join(', ')}.` };
      continue;
    }
    const [form, advice] = forms[name] ?? [];
    // A pattern that begins with a plain word shows how each of its matches begins.
    const isStray = name !== 'change' && /^\^?(?!refs\b)[\w-]{2,}(?![?*{])[^|]*$/.test(matches ?? '');
    const wrong = isStray ? matches : values.find((value) => typeof value === 'string' && !form?.test(value));
    if (form && typeof wrong === 'string')
      yield { path, cause: `${quoted(wrong)} is never the ${name}. Write ${advice}.` };
  }
}
