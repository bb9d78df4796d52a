import { z } from 'zod';
import { InputError, type JsonObject, quoted } from '../../core/operation/index.js';
import { digestValue, type Plan, planToolName } from './plan.js';

const planSchema = z.strictObject({
  steps: z
    .array(
      z.strictObject({
        tool: z.string().min(1).max(200),
        args: z.record(z.string().max(200), z.unknown()).optional().describe('Arguments whose values are known now.'),
        times: z.int().min(1).max(1000).optional().describe('The most calls in a row. Default: 1.'),
      }),
    )
    .min(1)
    .max(100),
});

export type PlanStep = z.infer<typeof planSchema>['steps'][number];

/** A plan is committed by an ordinary call, so it has a receipt and works through every door. */
export const planTool = {
  name: planToolName,
  description:
    'Fix the tool calls of this task, in order, before reading anything. Afterwards a step can be skipped, but ' +
    'none can be added or moved.',
  inputSchema: z.toJSONSchema(planSchema) as JsonObject,
};

export function parsePlan(value: unknown): Plan {
  const parsed = planSchema.safeParse(value);
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    throw new InputError(
      `A plan is { steps: [{ tool, args?, times? }] }. At ${quoted(issue?.path.join('.') ?? '')}: ${issue?.message}.`,
    );
  }
  return parsed.data.steps.map(({ tool, args = {}, times = 1 }) => ({
    tool,
    args: Object.fromEntries(Object.entries(args).map(([name, fixed]) => [name, digestValue(fixed)])),
    times,
  }));
}
