// What a person does to sessions. No door offers any of this to an agent.

import type { Home } from '../../../core/journal/home.js';
import type { View } from '../../../core/journal/view.js';
import type { Signer } from '../../../core/keys/signer.js';
import { InputError } from '../../../core/operation/errors.js';
import { quoted } from '../../../core/operation/text.js';
import { cleanMemory, type Origin } from '../memory.js';
import { forgetFiles, loadFiles } from './files.js';
import { actAsPerson } from './person.js';
import { loadSession, mendShards, replaceSession, saveSession } from './session-store.js';
import { tracksSessions, withStart } from './sessions.js';
import { loadSources } from './sources.js';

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
  return home.journal(name).write(async (draft) => {
    const chain = await actAsPerson(draft, name, person, 'session', keep ? 'prompted' : 'started', restart);
    const tracking = chain.filter(tracksSessions);
    if (tracking.length === 0) {
      throw new InputError(`The mandate ${name} keeps no sessions. Add \`provenance: values\` and issue it again.`);
    }
    for (const mandate of tracking) {
      const state = await loadSession(draft, mandate.name, id);
      if (keep) await saveSession(draft, state, withStart(state.memory, restart));
      else await replaceSession(draft, mandate.name, id, { memory: withStart(cleanMemory, restart) });
    }
    if (!keep) await mendShards(draft);
    if (files) forgetFiles(draft);
  });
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
