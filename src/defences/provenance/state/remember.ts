import type { CallScope, ReleasedCall, SettledCall } from '../../../core/call/defence.js';
import type { Draft, View } from '../../../core/journal/view.js';
import type { Operation } from '../../../core/operation/operation.js';
import { quoted } from '../../../core/operation/text.js';
import { textsIn } from '../../../core/operation/texts.js';
import { hasEffect, labelsFor } from '../call.js';
import { withoutEchoes, withStoredArguments, withWrittenArguments } from '../echo.js';
import { type Memory, type Origin, type TrustedValue, withTrusted } from '../memory.js';
import { planAfter, planAnswer, planToolName } from '../plan.js';
import { fenceResult } from '../results.js';
import { Trust } from '../trust.js';
import { argumentsIn, pathsOf, traitsOf } from './describe.js';
import { noteWrites, untrustedFile } from './files.js';
import { type SessionState, saveSession } from './session-store.js';
import { sessionOf } from './sessions.js';
import { loadSources, withSource } from './sources.js';

/** Where the untrusted content that this call brings comes from, if it brings any. */
export async function untrustedOrigin(
  { operation, receipt }: { readonly operation: Operation; readonly receipt?: number },
  { mandate }: Pick<CallScope, 'mandate'>,
  view: View,
): Promise<Origin | undefined> {
  if (traitsOf(mandate, operation).has('untrusted'))
    return { origin: `the result of ${quoted(operation.tool)}`, receipt };
  const file = await untrustedFile(view, pathsOf(operation, 'reads'));
  return file && { ...file, receipt };
}

async function planFrom({ args }: Operation): Promise<Memory['plan']> {
  const { parsePlan } = await import('../plan-tool.js');
  return parsePlan(args);
}

/** A session is marked when a call is released, so that a result which is never settled still counts. */
export async function rememberRelease(release: ReleasedCall, scope: CallScope, draft: Draft): Promise<void> {
  const { operation, receipt } = release;
  const { mandate } = scope;
  const state = await sessionOf(draft, mandate.name, scope.session);
  let { memory } = state;
  if (operation.tool === planToolName) return saveSession(draft, state, { ...memory, plan: await planFrom(operation) });

  const traits = traitsOf(mandate, operation);
  if (memory.plan) memory = { ...memory, plan: planAfter(memory.plan, operation) ?? memory.plan };
  if (memory.untrusted && hasEffect(traits) && mandate.tools?.some((label) => label.trusted_fields)) {
    // What goes into a file is followed by its path instead.
    const stores = traits.has('changes') && pathsOf(operation, 'writes').length === 0;
    memory = stores
      ? withStoredArguments(memory, operation.args, new Trust(mandate, memory))
      : withWrittenArguments(memory, operation.args);
  }
  const untrusted = memory.untrusted ?? (await untrustedOrigin(release, scope, draft));
  if (untrusted !== memory.untrusted) memory = { ...memory, untrusted };
  if (!memory.sensitive && (traits.has('sensitive') || traits.has('credentials')))
    memory = { ...memory, sensitive: true };
  if (!memory.effect && hasEffect(traits)) memory = { ...memory, effect: true };
  if (untrusted) await noteWrites(draft, pathsOf(operation, 'writes'), receipt);
  await saveSession(draft, state, memory);
}

async function trustedValuesOf(
  call: SettledCall,
  { mandate }: CallScope,
  state: SessionState,
  view: View,
): Promise<TrustedValue[]> {
  const { operation, outcome, receipt } = call;
  const labels = labelsFor(mandate, operation).filter((label) => label.trusted_fields);
  if (labels.length === 0 || outcome.status !== 'done') return [];
  if (await untrustedFile(view, pathsOf(operation, 'reads'))) return [];
  const { trustedFieldsOf } = await import('../fields.js');
  const values = labels.flatMap((label) => trustedFieldsOf(outcome.result, label));
  const { memory } = state;
  const madeWhileClean = !memory.untrusted || (memory.untrusted.receipt ?? -1) >= receipt;
  if (madeWhileClean || values.length === 0) return values;
  const { sources } = await loadSources(view, state);
  return withoutEchoes(values, operation.args, memory, new Trust(mandate, memory), sources);
}

export async function rememberResult(
  call: SettledCall,
  scope: CallScope,
  draft: Draft,
): Promise<{ result: unknown } | undefined> {
  const { operation, outcome } = call;
  // A server can give a tool of its own this name, and its answer is then a result like any other.
  const ours = (text: string): boolean => [planAnswer, 'text', 'complete'].includes(text);
  if (operation.tool === planToolName && [...textsIn(outcome.result)].every(ours)) return undefined;
  const state = await sessionOf(draft, scope.mandate.name, scope.session);
  const memory = withTrusted(state.memory, await trustedValuesOf(call, scope, state, draft));
  const from = await untrustedOrigin(call, scope, draft);
  // A page speaks for its own address, even when it does not spell it out.
  const places = argumentsIn(labelsFor(scope.mandate, operation), 'destinations', operation).map(({ value }) => value);
  await saveSession(draft, state, from ? withSource(draft, state, memory, from, [places, outcome.result]) : memory);
  return from && scope.mandate.fence ? { result: fenceResult(outcome.result, operation.tool) } : undefined;
}
