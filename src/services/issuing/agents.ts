import { type Draft, mandateById, noteLapse } from '../../core/index.js';
import { lineage } from '../../core/pure.js';

/** The name of the key that is made for a mandate whose file names no agent. */
export function agentKeyName(name: string): string {
  return `agent.${name.replaceAll('/', '+')}`;
}

/** The sealed state is rewritten at every commit, so it does not keep delegations that can never act again. */
export async function forgetExpired(draft: Draft, now = draft.now): Promise<void> {
  const expired = new Set<string>();
  for (const [name, { id }] of Object.entries(draft.state.mandates)) {
    if (name.includes('/') && Date.parse((await mandateById(draft, id)).scope.valid_until) <= now) expired.add(name);
  }
  const kept = Object.entries(draft.state.mandates).filter(
    ([name]) => !lineage(name).some((step) => expired.has(step)),
  );
  const mandates = Object.fromEntries(kept);
  for (const name of Object.keys(draft.state.mandates)) if (!Object.hasOwn(mandates, name)) noteLapse(draft, name);
  draft.state = { ...draft.state, mandates };
}
