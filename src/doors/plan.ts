import type { Session } from '../core/pure.js';
import { planAnswer, planToolName } from '../defences/provenance/plan.js';
import type { PlanStep } from '../defences/provenance/plan-tool.js';

/** Fixes the steps of a session that has read nothing untrusted yet. The mandate must allow the tool `commit_plan`. */
export async function commitPlan(session: Session, steps: readonly PlanStep[]): Promise<void> {
  await session.call({ tool: planToolName, args: { steps } }, () => planAnswer);
}
