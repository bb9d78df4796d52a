// What a person does to sessions. No door offers any of this to an agent.

import { amend, type Erasing, type Home, type View } from '../../../core/index.js';
import { InputError, quoted } from '../../../core/operation/index.js';
import type { Signer } from '../../../core/pure.js';
import { keyOf } from '../key.js';
import { cleanMemory, type Origin } from '../memory.js';
import { withStart } from '../remember.js';
import { eraseFiles, forgetFiles, loadFiles } from './files.js';
import { asPerson } from './person.js';
import {
  deleteAttachments,
  eraseSessions,
  loadSession,
  mendShards,
  pruneSessions,
  replaceSession,
  saveSession,
  writable,
} from './session-store.js';
import { loadSources, tracksSessions } from './sessions.js';

export interface Restart {
  readonly id: string;
  readonly prompt?: string;
  readonly trusted?: readonly string[];
  /** Adds the prompt to the session as it stands, for an agent that still has what it read. */
  readonly keep?: boolean;
  /** Also trusts again every file that was written after untrusted input. */
  readonly files?: boolean;
}

export function restartSession(home: Home, name: string, person: Signer, restart: Restart): Promise<void> {
  const { id, keep, files } = restart;
  return amend(home, name, async (view) => {
    const tracking = (await asPerson(view, name, person)).filter(tracksSessions);
    if (tracking.length === 0) {
      throw new InputError(`The mandate ${name} keeps no sessions. Add \`provenance: values\` and issue it again.`);
    }
    const writes = keep ? [] : await mendShards(view);
    for (const mandate of tracking) {
      const state = await writable(view, await loadSession(view, mandate.name, id));
      if (keep) writes.push(...saveSession(state, withStart(state.memory, restart)));
      else {
        writes.push(...(await deleteAttachments(view, keyOf(mandate.name, id))));
        const own = await writable(view, { ...state, id, memory: cleanMemory });
        writes.push(...replaceSession(own, { memory: withStart(cleanMemory, restart) }));
      }
    }
    if (files) writes.push(forgetFiles());
    const fields = { kind: 'session', action: keep ? 'prompted' : 'started', by: person.did } as const;
    return { writes, receipt: { fields, detail: restart } };
  });
}

export function eraseProvenance(home: Home, name: string, erasing: Erasing): Promise<void> {
  return amend(home, name, async (view) => ({
    writes: [...(await eraseSessions(view, erasing)), ...(await eraseFiles(view, erasing))],
  }));
}

export function pruneProvenance(home: Home, name: string, now: number): Promise<void> {
  return amend(home, name, async (view) => ({ writes: await pruneSessions(view, now) }));
}

export interface SessionSummary {
  readonly id: string;
  readonly untrusted?: Origin;
  readonly sensitive: boolean;
  readonly effect: boolean;
  readonly prompts: readonly string[];
  readonly trusted: readonly string[];
  readonly sources: readonly Origin[];
  readonly plan?: readonly string[];
  readonly untrusted_files: readonly string[];
}

export async function summarizeSession(view: View, name: string, id: string): Promise<SessionSummary> {
  const state = await loadSession(view, name, id);
  if (!state.known)
    throw new InputError(
      `${name} has no session ${quoted(id)}. \`mandate session list ${name}\` shows those that it has.`,
    );
  const { untrusted, sensitive = false, effect = false, prompts, trusted, plan } = state.memory;
  return {
    id: state.id,
    untrusted,
    sensitive,
    effect,
    prompts,
    trusted: trusted.map(({ value }) => value),
    sources: (await loadSources(view, state)).sources.map(({ origin, receipt }) => ({ origin, receipt })),
    plan: plan?.map(({ tool }) => tool),
    untrusted_files: Object.keys(await loadFiles(view)).map((path) => path.slice(0, -1) || path),
  };
}
