import type { Layer } from '../../core/call/defence.js';
import { realLocations } from '../../core/call/paths.js';
import { deny } from '../../core/operation/verdict.js';
import { compile } from '../../core/policy/decide.js';
import { labelsFor } from './call.js';
import type { Flow } from './flow.js';
import { planToolName } from './plan.js';
import { argumentsIn } from './state/describe.js';
import { substituteHandles } from './state/handles.js';
import { pinsLayer } from './state/pins.js';
import { rememberRelease, rememberResult } from './state/remember.js';
import { reviewCall } from './state/review.js';
import { secretsLayer } from './state/secrets.js';
import { judgesProvenance, openSession, tracksSessions } from './state/sessions.js';

const handlesLayer: Layer = { name: 'handles', appliesTo: judgesProvenance, prepare: substituteHandles };

const provenanceLayer: Layer = {
  name: 'provenance',
  appliesTo: tracksSessions,
  opened: openSession,
  async resolve(operation, { mandate }) {
    const { context } = operation;
    const labels = labelsFor(mandate, operation);
    // Each mandate of a chain adds its own findings: a delegate's labels must not replace its delegator's.
    const earlier = (context.layers?.provenance as { flow: Flow } | undefined)?.flow;
    const places = (access: 'reads' | 'writes'): string[] => {
      const named = argumentsIn(labels, access, operation).flatMap(({ value }) =>
        typeof value === 'string' ? [value] : [],
      );
      // A search that names no folder reads the working one.
      const implied = access === 'reads' && named.length === 0 && labels.some((label) => label.reads) ? ['.'] : named;
      return [
        ...new Set([...(earlier?.[access] ?? []), ...implied.flatMap((path) => realLocations(path, context.cwd))]),
      ];
    };
    const flow = { reads: places('reads'), writes: places('writes') };
    return flow.reads.length + flow.writes.length > 0 ? { context: { flow } } : undefined;
  },
  review: reviewCall,
  released: rememberRelease,
  settled: rememberResult,
};

/** A plan that nothing would hold the session to must not seem to have been made. */
const unkeptPlanLayer: Layer = {
  name: 'plan',
  appliesTo: (mandate) =>
    !tracksSessions(mandate) && !mandate.name.includes('/') && compile(mandate).inScope(planToolName, undefined),
  review: async ({ tool }) =>
    tool === planToolName
      ? deny('off_plan', `To use plans, name ${planToolName} in an allow rule of the mandate.`)
      : undefined,
};

/** A handle's value is searched for secrets, and a result loses its secrets before anything is remembered of it. */
export const provenanceLayers: readonly Layer[] = [
  handlesLayer,
  secretsLayer,
  pinsLayer,
  unkeptPlanLayer,
  provenanceLayer,
];
