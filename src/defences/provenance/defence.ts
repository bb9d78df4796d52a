import {
  type Defence,
  type Ending,
  leafOf,
  type Opening,
  realLocations,
  type Scope,
  type SettledCall,
  type Steps,
  type View,
} from '../../core/index.js';
import { InputError, isJsonObject, type Operation, textsIn, type Verdict } from '../../core/operation/index.js';
import { compile } from '../../core/pure.js';
import { afterReport, reportsElsewhere } from './browser.js';
import { labelsFor } from './call.js';
import { argumentsIn, describeCall, pathsOf, traitsOf } from './describe.js';
import { doubtsAbout } from './doubts.js';
import type { Flow } from './flow.js';
import { type Found, judge, judgeResult, judgeUnkeptPlan, type Known } from './judge.js';
import { madeBy } from './made.js';
import { cleanMemory, lostMemory, withExposureOf } from './memory.js';
import { formOf, linksOnSite } from './pages.js';
import { planAnswer, planToolName } from './plan.js';
import { afterRelease, afterResult, type Read, resultOf, withSource, withStart } from './remember.js';
import { type Sketch, sketchOf } from './sketch.js';
import { loadFiles, noteWrites } from './state/files.js';
import { substituteHandles } from './state/handles.js';
import { replaceSession, saveSession, type Writable, writable } from './state/session-store.js';
import { judgesProvenance, loadSources, quoteSources, sessionOf, tracksSessions } from './state/sessions.js';
import { Trust } from './trust.js';

type Loaded = Known & { readonly session: Writable };

const ownSession = async ({ mandate, session }: Scope, view: View): Promise<Writable> =>
  writable(view, await sessionOf(view, mandate.name, session));

async function load(
  operation: Operation,
  scope: Scope,
  view: View,
  needsSources: (memory: Known['memory']) => boolean,
): Promise<Loaded> {
  const session = await ownSession(scope, view);
  const { memory } = session;
  const namesFiles = pathsOf(operation, 'reads').length + pathsOf(operation, 'writes').length > 0;
  const files = namesFiles ? await loadFiles(view) : {};
  const sources = memory.untrusted && needsSources(memory) ? await loadSources(view, session) : undefined;
  return { session, memory, files, sources: [], whole: false, ...sources };
}

async function planIn({ args }: Operation): Promise<Found['plan']> {
  try {
    return (await import('./plan-tool.js')).parsePlan(args);
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
}

const call: Steps<Operation, Found, Loaded, Verdict> = {
  async observe(operation, { mandate }, { timeLeft }) {
    const { context } = operation;
    const labels = labelsFor(mandate, operation);
    // Each mandate of a chain adds its own findings: a delegate's labels must not replace its delegator's.
    const earlier = (context.layers?.provenance as { flow: Flow } | undefined)?.flow;
    let unplaced: string | undefined;
    const places = (access: 'reads' | 'writes'): string[] => {
      const named = argumentsIn(labels, access, operation).flatMap(({ value }) =>
        typeof value === 'string' && value !== '' ? [value] : [],
      );
      // A search that names no folder reads the working one.
      const implied = access === 'reads' && named.length === 0 && labels.some((label) => label.reads) ? ['.'] : named;
      const real = implied.flatMap((path) => {
        timeLeft();
        const found = realLocations(path, context.cwd);
        if (found.length === 0 && access === 'writes') unplaced = path;
        return found.length === 0 && access === 'reads' ? '/' : found;
      });
      return [...new Set([...(earlier?.[access] ?? []), ...real])];
    };
    const flow = { reads: places('reads'), writes: places('writes') };
    const plan = operation.tool === planToolName ? await planIn(operation) : undefined;
    return {
      found: { call: describeCall(mandate, operation), plan, unplaced },
      context: flow.reads.length + flow.writes.length > 0 ? { flow } : undefined,
    };
  },
  load(operation, scope, view) {
    const { call } = operation.found;
    const mayAsk = (memory: Known['memory']): boolean =>
      scope.mandate.provenance === 'values' &&
      (call.notCopied.length > 0 || doubtsAbout(call, new Trust(scope.mandate, memory)).length > 0);
    return load(operation, scope, view, mayAsk);
  },
  judge,
  explain: quoteSources,
  record(operation, loaded, { mandate }, receipt) {
    const memory = afterRelease(operation, loaded, mandate, receipt);
    const written = memory.untrusted ? pathsOf(operation, 'writes') : [];
    return [...noteWrites(loaded.files, written, receipt), ...saveSession(loaded.session, memory)];
  },
};

/** A server can give a tool of its own this name, and its answer is then a result like any other. */
const isOurs = ({ operation, outcome }: Ending): boolean =>
  operation.tool === planToolName &&
  [...textsIn(outcome.result)].every((text) => [planAnswer, 'text', 'complete'].includes(text));

const hasSucceeded = ({ status, result }: Ending['outcome']): boolean =>
  status === 'done' && !(isJsonObject(result) && result.isError === true);

const outcome: Steps<SettledCall, Read, Loaded, { result: unknown }> = {
  async observe(ended, { mandate }) {
    if (isOurs(ended)) return { found: { values: [] } };
    const { operation, outcome } = ended;
    const labels = labelsFor(mandate, operation);
    const trusting = outcome.status === 'done' && labels.some((label) => label.trusted_fields);
    const fields = trusting ? await import('./fields.js') : undefined;
    const values = labels.flatMap((label) => fields?.trustedFieldsOf(outcome.result, label) ?? []);
    const traits = traitsOf(mandate, operation);
    const mayBeFetch = mandate.provenance === 'values' && traits.has('sends') && traits.has('untrusted');
    const call = mayBeFetch && hasSucceeded(outcome) ? describeCall(mandate, operation) : undefined;
    const fetch = call && (call.fetch ?? formOf(operation, call));
    const page = call && fetch && { call, fetch, links: linksOnSite(fetch, outcome.result) };
    const isElsewhere = reportsElsewhere(operation, outcome.result);
    const made = hasSucceeded(outcome) ? madeBy(labels, operation) : [];
    const mayBeUntrusted = traits.has('untrusted') || pathsOf(operation, 'reads').length > 0;
    // A page speaks for its own address, even when it does not spell it out.
    const places = argumentsIn(labels, 'destinations', operation).map(({ value }) => value);
    return {
      found: {
        values,
        made,
        page,
        isElsewhere,
        sketch: mayBeUntrusted ? sketchOf([places, outcome.result]) : undefined,
      },
    };
  },
  load: ({ operation, found }, scope, view) => load(operation, scope, view, () => found.values.length > 0),
  judge: judgeResult,
  record: (ended, loaded, { mandate }) => saveSession(loaded.session, afterResult(ended, loaded, mandate)),
};

/** Opening a session again adds to it. Nothing that an agent or a remote caller can pass makes it clean. */
const opening: Steps<Opening, Sketch | undefined, { own: Writable; parent?: Writable }> = {
  observe: ({ untrusted }) => ({ found: untrusted === undefined ? undefined : sketchOf(untrusted) }),
  async load({ parent: parentId }, scope, view) {
    const own = await ownSession(scope, view);
    const parent = parentId === undefined ? undefined : await ownSession({ ...scope, session: parentId }, view);
    return { own, parent: parent?.id === own.id ? undefined : parent };
  },
  record(start, { own, parent }, { mandate, chain, session }) {
    if (start.conversation === 'cleared' && mandate === leafOf(chain))
      // A sub-agent's memory is its parent's, which stays as it is.
      return replaceSession(own.id === session ? own : { ...own, id: session, memory: cleanMemory }, {
        memory: cleanMemory,
      });
    const joined = parent && withExposureOf(parent.known || parent.inherited ? parent.memory : lostMemory, own.memory);
    // A sub-agent's prompt is its parent's writing, not the user's.
    let memory = withStart(joined ?? own.memory, start.parent === undefined ? start : { trusted: start.trusted });
    if (start.found) memory = withSource(memory, { origin: 'the text that the session started from' }, start.found);
    // A conversation that goes on under a new id, or that began before the guard did, may have read anything.
    if (start.conversation === 'resumed' && !own.known)
      memory = withSource(memory, { origin: 'an earlier conversation' }, { hashes: '', whole: true });
    const writes = saveSession(parent ?? own, memory);
    return parent ? [...writes, ...replaceSession(own, { parent: parent.id })] : writes;
  },
};

/** Nothing is known of such a call but that the agent has read its result. */
const unreleased: Steps<Ending, { sketch: Sketch; isElsewhere: boolean }, Writable> = {
  observe: ({ operation, outcome: { result } }) => ({
    found: { sketch: sketchOf(result), isElsewhere: reportsElsewhere(operation, result) },
  }),
  load: (_, scope, view) => ownSession(scope, view),
  record: ({ operation, receipt, found }, session) =>
    saveSession(
      session,
      withSource(afterReport(session.memory, found.isElsewhere), resultOf(operation, receipt), found.sketch),
    ),
};

export const provenance: Defence = {
  name: 'provenance',
  appliesTo: tracksSessions,
  opening,
  call,
  outcome,
  unreleased,
};

export const handles: Defence = {
  name: 'handles',
  appliesTo: judgesProvenance,
  prepare: substituteHandles,
};

/** A plan that nothing would hold the session to must not seem to have been made. */
export const unkeptPlan: Defence = {
  name: 'plan',
  appliesTo: (mandate) =>
    !tracksSessions(mandate) && !mandate.name.includes('/') && compile(mandate).inScope(planToolName, undefined),
  call: { judge: judgeUnkeptPlan },
};
