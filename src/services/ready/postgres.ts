import type { EffectKind } from '../../core/operation/index.js';
import type { SqlKind } from '../../defences/sql/kinds.js';
import type { Draft, Kind } from './kind.js';

const anyOfKinds = (effect: EffectKind, ...kinds: SqlKind[]): Draft => ({
  effect,
  request: 'sql',
  args: { text: { sql: { kinds } } },
});

/** It is pinned to the one database that its credential names. */
export const postgres: Kind = {
  protocol: 'postgres',
  credential: { variable: 'DATABASE_URL' },
  labels: [{ tool: '*', traits: ['untrusted', 'sensitive'] }],
  routes: () => [
    anyOfKinds('unknown', 'code', 'other'),
    // An update leaves no way back to the old values.
    anyOfKinds('destroy', 'update', 'delete', 'truncate', 'drop'),
    anyOfKinds('credential', 'secret'),
    anyOfKinds('access', 'grant'),
    anyOfKinds('change', 'insert', 'create', 'alter', 'maintain'),
    { effect: 'look', request: 'sql' },
  ],
};
