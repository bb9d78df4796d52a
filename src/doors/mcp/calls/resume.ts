import { deny, type JsonObject, quoted, Refusal } from '../../../core/operation/index.js';
import type { Gateway } from '../gateway.js';
import { methodPrefix } from '../methods.js';
import type { Call } from './translate.js';

export const resumeTool = {
  name: 'mandate_resume',
  description:
    'Waits for a person to decide on a pending call to this server, then runs exactly that call and returns its ' +
    'result. Use it when a call answered "Pending". It cannot approve anything.',
  inputSchema: {
    type: 'object',
    properties: { approval: { type: 'string', description: 'The approval id from the "Pending" answer.' } },
    required: ['approval'],
    additionalProperties: false,
  },
} as const;

/** The call that an approval request stores. One made for another server, or by a hook, must not run on this one. */
export async function storedCall(gateway: Gateway, args: JsonObject): Promise<Call & { approval: string }> {
  const approval = String(args.approval);
  const operation = await gateway.mandate?.operationOf(approval);
  if (!operation) throw new Refusal(deny('approval_unknown', `There is no approval request ${quoted(approval)}.`));
  const { server, facts } = operation.context;
  if (server !== gateway.server || facts?.upstream !== gateway.identity || operation.tool.startsWith(methodPrefix)) {
    const reason = `Approval ${quoted(approval)} is not for a tool of this server. Repeat the original call instead.`;
    throw new Refusal(deny('approval_mismatch', reason));
  }
  return { tool: operation.tool, args: operation.args, approval };
}
