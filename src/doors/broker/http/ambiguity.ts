// What would let a service do other than a rule has judged, although each part of the request is well formed.

import { folded, InputError, isJsonObject, type Json, quoted, secretsIn } from '../../../core/operation/index.js';
import type { CallRule } from '../../../core/pure.js';

const credentialField =
  /^((access|auth|oauth|private|bearer|job)[_-]?token|api[_-]?(key|token)|client_secret|awsaccesskeyid|googleaccessid|x-(amz|goog)-credential)$/;

/** The arguments that a rule reads. */
export function argumentsOf({ args = {}, spend, rate_limit }: CallRule): string[] {
  return [...Object.keys(args), spend?.arg, spend?.asset_from, rate_limit?.by].filter((path) => path !== undefined);
}

/** Refuses a field by which a service takes another method, or a credential that is not ours. */
function refuseField(name: string, value: Json, ours: string | undefined): void {
  // PHP reads a dot or a space in a name as an underscore.
  const plain = folded(name).replace(/[. ]/g, '_');
  if (/^(_method|_?_?(x[_-])?(http[_-])?method[_-]override|\$?_?httpmethod)$/.test(plain))
    throw new InputError(`The field ${quoted(name)} would change the method. Leave it out.`);
  if (
    plain === ours?.toLowerCase() ||
    credentialField.test(plain) ||
    (/^(key|token)$/.test(plain) && secretsIn(value).length > 0)
  )
    throw new InputError(
      `The field ${quoted(name)} carries a credential. Leave it out: the broker adds the service's own.`,
    );
}

type Named = readonly (readonly [name: string, value: Json])[];

export const fieldsIn = (part: Json | undefined): Named => (isJsonObject(part) ? Object.entries(part) : []);

/**
 * Many servers merge the query and the body, so a field must be where the rules look for it, and only there. `ours`
 * names the field that the service's credential goes in.
 */
export function refuseAmbiguous(
  parts: Record<'query' | 'body', Named>,
  rules: readonly CallRule[],
  ours: string | undefined,
): void {
  const topOf = (name: string): string => folded(name).split('.')[0] ?? '';
  const readIn = (rule: CallRule, place: string): string[] =>
    argumentsOf(rule).flatMap((path) => (path.startsWith(`${place}.`) ? topOf(path.slice(place.length + 1)) : []));
  for (const [here, there] of [
    ['query', 'body'],
    ['body', 'query'],
  ] as const) {
    if (parts[here].length === 0) continue;
    const others = new Set(parts[there].map(([name]) => folded(name)));
    const misplaced = rules.flatMap((rule) => readIn(rule, there).filter((name) => !readIn(rule, here).includes(name)));
    for (const [name, value] of parts[here]) {
      refuseField(name, value, ours);
      if (others.has(folded(name)))
        throw new InputError(`${quoted(name)} is in both the query and the body. Give it once.`);
      if (misplaced.includes(topOf(name)))
        throw new InputError(`The mandate judges ${quoted(name)} in the ${there}, so it cannot be in the ${here}.`);
    }
  }
}
