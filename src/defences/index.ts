import type { Defence } from '../core/index.js';
import { cards, citations } from './cards/defence.js';
import { handles, provenance, unkeptPlan } from './provenance/defence.js';
import { secretsDefence } from './provenance/secrets.js';
import { pins } from './provenance/state/pins.js';
import { records } from './records/defence.js';
import { shellDefences } from './shell/defence.js';
import type { Seal } from './shell/judge/findings.js';
import { sql } from './sql/defence.js';

/**
 * In the order in which they run: provenance judges the destinations that the shell defence parses, and a handle's
 * value is searched for secrets. A gateway gives the secrets that it holds, and also has its server's tools pinned.
 * Only the process that holds the agent in its sandbox may give a `seal`.
 */
export function defencesOf({
  secrets,
  seal,
}: {
  readonly secrets?: ReadonlySet<string>;
  readonly seal?: Seal;
} = {}): Defence[] {
  const ofGateway = secrets ? [secretsDefence(secrets), pins] : [];
  return [...shellDefences(seal), handles, sql, ...ofGateway, records, unkeptPlan, citations, provenance, cards];
}
