// Reads the texts that a rule's `sql` test will judge, so that the core and the verifier need no parser.
import type { Defence } from '../../core/index.js';
import { InputError, type Json, type Operation } from '../../core/operation/index.js';
import { type CallRule, compile, compileLookup, type Mandate, once, sha256Hex } from '../../core/pure.js';

/** The tool of a statement that comes through the broker. */
export const sqlTool = 'sql';

const testedIn = ({ args = {} }: CallRule): string[] => Object.keys(args).filter((name) => args[name]?.sql);

function textsOf({ tool, args, context }: Operation, chain: readonly Mandate[]): Set<string> {
  const met = chain.map((mandate) => compile(mandate).rulesMet(tool, context));
  const tested = met
    .flatMap(({ allow, deny, readings }) => [allow, deny, ...readings].flat())
    .flatMap(({ rule }) => testedIn(rule));
  const values = [...tested, ...(tool === sqlTool ? ['text'] : [])].flatMap((name) => compileLookup(name)(args).values);
  return new Set(values.filter((value) => typeof value === 'string'));
}

/** What stands in `context.layers.sql`. A text that cannot be read has no entry, and so passes no test. */
export async function readingsOf(texts: Iterable<string>): Promise<Record<string, Json>> {
  const readings: Record<string, Json> = {};
  for (const text of texts) {
    try {
      const { kinds, tables } = await (await import('./read.js')).readSql(text);
      readings[sha256Hex(text)] = tables ? { kinds, tables } : { kinds };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
  }
  return readings;
}

export const sql: Defence = {
  name: 'sql',
  appliesTo: once(
    ({ scope, services = {} }) =>
      Object.values(services).some(({ protocol }) => protocol === 'postgres') ||
      [...scope.allow_calls, ...scope.deny_calls].some((rule) => testedIn(rule).length > 0),
  ),
  call: {
    async observe(operation, { chain }) {
      const texts = textsOf(operation, chain);
      return { found: undefined, context: texts.size > 0 ? await readingsOf(texts) : undefined };
    },
  },
};
