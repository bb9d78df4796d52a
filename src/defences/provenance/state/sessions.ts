import type { SessionStart } from '../../../core/call/api.js';
import type { CallScope } from '../../../core/call/defence.js';
import type { Draft, View } from '../../../core/journal/view.js';
import type { Mandate } from '../../../core/mandate/mandate.js';
import { lostMemory, type Memory, type Origin, withExposureOf, withPrompt, withTrusted } from '../memory.js';
import { planToolName } from '../plan.js';
import { loadSession, replaceSession, type SessionState, saveSession } from './session-store.js';
import { withSource } from './sources.js';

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
  return { ...state, memory: withExposureOf({ ...state.memory, prompts, trusted }, above.memory) };
}

async function joinParent(draft: Draft, own: SessionState, parentId: string): Promise<void> {
  const parent = await sessionOf(draft, own.mandate, parentId);
  if (parent.id === own.id) return;
  const seen = parent.known || (await delegatorsSession(draft, own.mandate, parentId)) !== undefined;
  await saveSession(draft, parent, withExposureOf(seen ? parent.memory : lostMemory, own.memory));
  await replaceSession(draft, own.mandate, own.id, { parent: parent.id });
}

export function withStart(memory: Memory, { prompt = '', trusted = [] }: SessionStart): Memory {
  return withTrusted(
    withPrompt(memory, prompt),
    trusted.map((value) => ({ value })),
  );
}

/** Opening a session again adds to it. Nothing that a door can pass makes it clean. */
export async function openSession(start: SessionStart, { mandate, session }: CallScope, draft: Draft): Promise<void> {
  if (start.parent !== undefined) await joinParent(draft, await sessionOf(draft, mandate.name, session), start.parent);
  const state = await sessionOf(draft, mandate.name, session);
  // A sub-agent's prompt is its parent's writing, not the user's.
  let memory = withStart(state.memory, start.parent === undefined ? start : { trusted: start.trusted });
  if (start.untrusted !== undefined) {
    memory = withSource(draft, state, memory, { origin: 'the text that the session started from' }, start.untrusted);
  }
  await saveSession(draft, state, memory);
}

/** Notes outside content that reaches the agent by some way other than a tool's result. */
export async function markUntrusted(
  { mandate, session }: Pick<CallScope, 'mandate' | 'session'>,
  draft: Draft,
  { content, ...from }: Origin & { readonly content: unknown },
): Promise<void> {
  if (!tracksSessions(mandate)) return;
  const state = await sessionOf(draft, mandate.name, session);
  await saveSession(draft, state, withSource(draft, state, state.memory, from, content));
}
