import { deny, exactEncoding, type Operation, quoted, type Verdict } from '../../core/operation/index.js';
import { sha256Hex } from '../../core/pure.js';

export const planToolName = 'commit_plan';
export const planAnswer = 'The plan is fixed.';

/** The steps that remain. Fixed arguments are kept as digests. */
export type Plan = readonly {
  readonly tool: string;
  readonly args: Readonly<Record<string, string>>;
  readonly times: number;
}[];

export const digestValue = (value: unknown): string => sha256Hex(exactEncoding(value));

/** What remains once this operation has run, or undefined when it is no remaining step. Earlier steps are given up. */
export function planAfter(plan: Plan, { tool, args }: Operation): Plan | undefined {
  const at = plan.findIndex(
    (step) =>
      step.tool === tool && Object.entries(step.args).every(([name, fixed]) => digestValue(args[name]) === fixed),
  );
  const step = plan[at];
  if (!step) return undefined;
  return [...(step.times > 1 ? [{ ...step, times: step.times - 1 }] : []), ...plan.slice(at + 1)];
}

export function offPlan(plan: Plan, operation: Operation): Verdict | undefined {
  if (planAfter(plan, operation)) return undefined;
  const remaining = plan.map((step) => quoted(step.tool)).join(', ') || 'nothing';
  return deny('off_plan', `This call of ${quoted(operation.tool)} is no step of the plan. What remains: ${remaining}.`);
}
