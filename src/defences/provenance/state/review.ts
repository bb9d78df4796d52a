import type { CallScope } from '../../../core/call/defence.js';
import type { View } from '../../../core/journal/view.js';
import type { Mandate } from '../../../core/mandate/mandate.js';
import { InputError } from '../../../core/operation/errors.js';
import type { Operation } from '../../../core/operation/operation.js';
import { ask, deny, type Verdict } from '../../../core/operation/verdict.js';
import type { Call } from '../call.js';
import { askAbout, doubtOfCopy, doubtsAbout, judgeRuleOfTwo } from '../judge.js';
import type { Memory } from '../memory.js';
import { offPlan, planToolName } from '../plan.js';
import { Trust } from '../trust.js';
import { describeCall, pathsOf, traitsOf } from './describe.js';
import { untrustedFile } from './files.js';
import type { SessionState } from './session-store.js';
import { sessionOf } from './sessions.js';
import { loadSources } from './sources.js';

async function reviewNewPlan({ args }: Operation, memory: Memory): Promise<Verdict | undefined> {
  if (memory.untrusted) {
    return deny('off_plan', 'This session has read untrusted content, so no plan can be made or changed any more.');
  }
  const { parsePlan } = await import('../plan-tool.js');
  try {
    parsePlan(args);
    return undefined;
  } catch (error) {
    if (error instanceof InputError) return deny('invalid_operation', error.message);
    throw error;
  }
}

/** An address can carry data out, and the guard does not see all that steers an agent: a project's own files can. */
function reviewAddresses(call: Call, trust: Trust): Verdict | undefined {
  const destinations = call.destinations?.filter(
    ({ text, argument = 'url' }) => /ur[il]s?$/i.test(argument) || text.includes('://'),
  );
  const [doubt] = doubtsAbout({ ...call, destinations, links: [] }, trust).filter(
    ({ code }) => code === 'untrusted_destination',
  );
  return doubt && ask(doubt.code, doubt.reason);
}

async function reviewValues(
  call: Call,
  mandate: Mandate,
  state: SessionState,
  view: View,
): Promise<Verdict | undefined> {
  const { untrusted } = state.memory;
  if (!untrusted) return undefined;
  const trust = new Trust(mandate, state.memory);
  const doubts = doubtsAbout(call, trust);
  if (doubts.length === 0 && call.notCopied.length === 0) return undefined;
  const { sources, whole } = await loadSources(view, state);
  const copied = doubtOfCopy(call, trust, sources, whole);
  return askAbout(copied ? [...doubts, copied] : doubts, sources, untrusted);
}

export async function reviewCall(
  operation: Operation,
  { mandate, session }: CallScope,
  view: View,
): Promise<Verdict | undefined> {
  const state = await sessionOf(view, mandate.name, session);
  const { memory } = state;
  if (operation.tool === planToolName) return reviewNewPlan(operation, memory);
  const strayed = memory.plan && offPlan(memory.plan, operation);
  if (strayed) return strayed;

  const traits = traitsOf(mandate, operation);
  if (!memory.untrusted && (await untrustedFile(view, pathsOf(operation, 'reads')))) traits.add('untrusted');
  if (mandate.plan && !memory.plan && (memory.untrusted || traits.has('untrusted'))) {
    return deny(
      'off_plan',
      `The mandate needs a plan, fixed with ${planToolName} before any untrusted content is read.`,
    );
  }
  if (mandate.provenance === 'rule-of-two')
    return judgeRuleOfTwo({ ...describeCall(mandate, operation), traits }, memory);
  if (mandate.provenance !== 'values') return undefined;
  if (!memory.untrusted) {
    const fetches = traits.has('untrusted') && traits.has('sends');
    return fetches ? reviewAddresses(describeCall(mandate, operation), new Trust(mandate, memory)) : undefined;
  }
  return reviewValues(describeCall(mandate, operation), mandate, state, view);
}
