import type { Mandate } from '../../src/core/mandate/mandate.js';
import { decimal } from '../../src/core/operation/decimal.js';
import { parseJson } from '../../src/core/operation/json.js';
import { compile } from '../../src/core/policy/decide.js';
import type { MandateFile } from '../../src/services/issuing/file/schema.js';
import { parseMandate } from '../../src/services/issuing/parse.js';

export const issuedAt = Date.parse('2030-01-01T00:00:00Z');

/** Parsing costs more than deciding. Kept on `globalThis`, because mutation testing reloads this file for each mutant. */
globalThis.parsedMandates ??= new Map();

/** A mandate file's terms, with no disk: relative paths start at /project. */
export function termsOf(text: string): MandateFile {
  const context = { now: issuedAt, realPath: (path) => path.replace(/^\.(?=\/|$)/, '/project') };
  const parsed = globalThis.parsedMandates;
  if (!parsed.has(text)) parsed.set(text, parseMandate(text, 'm.yaml', context).terms);
  return structuredClone(parsed.get(text));
}

export const mandateWith = (scope: object, more: object = {}) =>
  termsOf(JSON.stringify({ name: 'm', ...more, scope: { valid_until: '1d', ...scope } })) as unknown as Mandate;

/** Decides one call with the pure core. `args` may be JSON text, to keep its numbers exact. */
export function decideWith(
  mandate: Mandate,
  tool: string,
  args: object | string = {},
  context: object = {},
  facts: any = {},
) {
  const operation = { tool, args: typeof args === 'string' ? parseJson(args) : args, context } as any;
  return compile(mandate).decide(operation, {
    now: issuedAt,
    status: 'active',
    ...facts,
    used: () => decimal(facts.used ?? '0'),
  });
}
