import type { Defence } from '../core/index.js';
import { cards } from './cards/defence.js';
import { handles, provenance, unkeptPlan } from './provenance/defence.js';
import { secretsDefence } from './provenance/secrets.js';
import { pins } from './provenance/state/pins.js';
import { shellDefences } from './shell/defence.js';

/**
 * In the order in which they run: provenance judges the destinations that the shell defence parses, and a handle's
 * value is searched for secrets. A gateway gives the secrets that it holds, and also has its server's tools pinned.
 */
export function defencesOf(gateway?: { readonly secrets: ReadonlySet<string> }): Defence[] {
  const ofGateway = gateway ? [secretsDefence(gateway.secrets), pins] : [];
  return [...shellDefences, handles, ...ofGateway, unkeptPlan, provenance, cards];
}
