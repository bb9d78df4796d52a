import { sha256Hex } from '../keys/bytes.js';
import type { SqlTerms } from '../mandate/mandate.js';
import { matchesPattern } from '../mandate/pattern.js';
import type { Leaning, ValueTest } from './value-tests.js';

/** It judges what the defence `sql` has read, which stands in the operation under each text's hash. */
export function sqlTest({ kinds, tables }: SqlTerms, leaning: Leaning): ValueTest {
  const bare = (name: string): string => (leaning === 'deny' ? name.replace(/^.*\./s, '') : name);
  const within = (listed: readonly string[], found: readonly string[]): boolean =>
    found[leaning === 'deny' ? 'some' : 'every']((one) => listed.some((name) => matchesPattern(bare(name), bare(one))));
  return {
    name: 'sql',
    wants: `valid SQL${kinds ? ` of only the kinds ${kinds.join(', ')}` : ''}${tables ? ` on only the tables ${tables.join(', ')}` : ''}`,
    judge(value, { layers }) {
      const readings = layers?.sql as Readonly<Record<string, SqlTerms>> | undefined;
      const read = typeof value === 'string' ? readings?.[sha256Hex(value)] : undefined;
      // Code can do anything, to any table.
      if (!read?.kinds || (leaning === 'deny' && read.kinds.includes('code'))) return undefined;
      return (!kinds || within(kinds, read.kinds)) && (!tables || (read.tables && within(tables, read.tables)));
    },
  };
}
