import type { Observed, Scope, SettledCall } from '../../core/index.js';
import { ask, deny, type Operation, quoted, type Verdict } from '../../core/operation/index.js';
import { allGrounds } from '../grounds.js';
import { isOnThisMachine } from './browser.js';
import type { Call } from './call.js';
import { pathsOf } from './describe.js';
import { askAbout, destinationDoubts, doubtOfCopy, doubtsAbout, judgeRuleOfTwo } from './doubts.js';
import { type UntrustedFiles, untrustedFile } from './files.js';
import type { Memory } from './memory.js';
import { offPlan, type Plan, planToolName } from './plan.js';
import { type Read, untrustedOrigin } from './remember.js';
import { fenceResult } from './results.js';
import type { Sources } from './sketch.js';
import { Trust } from './trust.js';

/** What is observed of a call. */
export interface Found {
  readonly call: Call;
  /** Of a call that commits a plan: the plan, or why it is none. */
  readonly plan?: Plan | string;
  /** A path that the call writes to, and whose real place cannot be told. */
  readonly unplaced?: string;
}

/** What the tables hold for a call. Sources are large, so they are loaded only where they can matter. */
export interface Known extends Sources {
  readonly memory: Memory;
  readonly files: UntrustedFiles;
}

function judgeNewPlan(plan: Found['plan'], memory: Memory): Verdict | undefined {
  if (memory.untrusted)
    return deny('off_plan', 'This session has read untrusted content, so no plan can be made or changed any more.');
  return typeof plan === 'string' ? deny('invalid_operation', plan) : undefined;
}

/** An address can carry data out, and the guard does not see all that steers an agent: a project's own files can. */
function judgeAddresses(call: Call, trust: Trust): Verdict | undefined {
  const destinations = call.destinations?.filter(
    ({ text, argument = 'url' }) => /ur[il]s?$/i.test(argument) || text.includes('://'),
  );
  const doubts = [...destinationDoubts({ ...call, destinations, links: [] }, trust)];
  return (
    doubts[0] && ask(doubts[0].code, doubts[0].reason, { grounds: allGrounds(doubts.map(({ grounds }) => grounds)) })
  );
}

export function judge(operation: Observed<Operation, Found>, known: Known, { mandate }: Scope): Verdict | undefined {
  const { call: described, plan, unplaced } = operation.found;
  const { memory, files, sources, whole } = known;
  const call = isOnThisMachine(operation, memory) ? { ...described, userWords: [], isAimless: false } : described;
  if (operation.tool === planToolName) return judgeNewPlan(plan, memory);
  const strayed = memory.plan && offPlan(memory.plan, operation);
  if (strayed) return strayed;

  const traits = new Set(call.traits);
  if (!memory.untrusted && untrustedFile(files, pathsOf(operation, 'reads'))) traits.add('untrusted');
  const isExposed = memory.untrusted !== undefined || traits.has('untrusted');
  if (mandate.plan && !memory.plan && isExposed) {
    const reason = `The mandate needs a plan, fixed with ${planToolName} before any untrusted content is read.`;
    return deny('off_plan', reason);
  }
  if (unplaced !== undefined && isExposed) {
    const reason = `Where ${quoted(unplaced)} leads cannot be told, so what is written there could not be followed. Give a plain path.`;
    return deny('not_understood', reason);
  }
  if (mandate.provenance === 'rule-of-two') return judgeRuleOfTwo({ ...call, traits }, memory);
  if (mandate.provenance !== 'values') return undefined;
  const trust = new Trust(mandate, memory);
  if (!memory.untrusted) return isExposed && traits.has('sends') ? judgeAddresses(call, trust) : undefined;
  const copied = doubtOfCopy(call, trust, sources, whole);
  return askAbout([...doubtsAbout(call, trust), ...(copied ? [copied] : [])], sources, memory.untrusted);
}

export function judgeResult(
  { operation, receipt, outcome, found }: Observed<SettledCall, Read>,
  { files }: Known,
  { mandate }: Scope,
): { result: unknown } | undefined {
  const isFenced = mandate.fence && found.sketch && untrustedOrigin(mandate, operation, receipt, files);
  return isFenced ? { result: fenceResult(outcome.result, operation.tool) } : undefined;
}

export function judgeUnkeptPlan({ tool }: Operation): Verdict | undefined {
  const reason = `To use plans, name ${planToolName} in an allow rule of the mandate.`;
  return tool === planToolName ? deny('off_plan', reason) : undefined;
}
