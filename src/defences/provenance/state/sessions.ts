import type { Scope, View } from '../../../core/index.js';
import type { Operation, Verdict } from '../../../core/operation/index.js';
import type { Mandate } from '../../../core/pure.js';
import { excerptsOf, refusedValues } from '../excerpts.js';
import { type Origin, withExposureOf } from '../memory.js';
import { planToolName } from '../plan.js';
import { type Sketch, Source, type Sources } from '../sketch.js';
import { asLost } from './records.js';
import { attachmentKey, attachments, loadSession, type SessionState } from './session-store.js';

export function judgesProvenance({ provenance = 'off' }: Mandate): boolean {
  return provenance !== 'off';
}

/** Whether the mandate needs its sessions remembered. */
export function tracksSessions(mandate: Mandate): boolean {
  const plans = mandate.plan !== undefined || mandate.scope.allow_calls.some(({ tool }) => tool === planToolName);
  return judgesProvenance(mandate) || plans || mandate.fence === true;
}

/** A session under the nearest mandate above this one that knows it. */
async function delegatorsSession(view: View, mandate: string, id: string): Promise<SessionState | undefined> {
  const names = mandate.split('/');
  for (let length = names.length - 1; length > 0; length--) {
    const state = await loadSession(view, names.slice(0, length).join('/'), id);
    if (state.known) return state;
  }
  return undefined;
}

/** The session that a call belongs to. Under a delegated mandate it starts as it stands under the delegator's. */
export async function sessionOf(view: View, mandate: string, id: string): Promise<SessionState> {
  const state = await loadSession(view, mandate, id);
  const above = state.known ? undefined : await delegatorsSession(view, mandate, id);
  if (!above) return state;
  const { prompts, trusted } = above.memory;
  return { ...state, inherited: true, memory: withExposureOf({ ...state.memory, prompts, trusted }, above.memory) };
}

async function sourceRows(view: View, state: SessionState): Promise<(Origin & Sketch)[]> {
  const rows: (Origin & Sketch)[] = [];
  for (const { id } of state.memory.sources) {
    const row = (await view.get(attachments, attachmentKey(state, id))) as (Origin & Sketch) | undefined;
    if (row) rows.push(row);
  }
  return rows;
}

export async function loadSources(view: View, state: SessionState): Promise<Sources> {
  const sources = (await sourceRows(view, state)).map((row) => new Source(row.origin, row.receipt, row));
  return { sources, whole: !state.memory.forgot && sources.length === state.memory.sources.length };
}

/** Where the values of a call that was stopped stand in what its session has read. */
export async function quoteSources(
  { args }: Operation,
  verdict: Verdict,
  scope: Scope,
  view: View,
): Promise<object | undefined> {
  // The receipt of such a call keeps none of its values.
  if (verdict.code === 'secret_in_arguments') return undefined;
  const rows = await sourceRows(view, await sessionOf(view, scope.mandate.name, scope.session)).catch(asLost);
  const excerpts = rows === 'lost' || rows.length === 0 ? [] : excerptsOf(refusedValues(args, verdict.reason), rows);
  return excerpts.length > 0 ? { excerpts } : undefined;
}
