import { z } from 'zod';
import { findApproval, unknownApproval } from '../../../core/index.js';
import type { ApprovalRequest } from '../../../core/pure.js';
import { listApprovals, listGiven } from '../../../services/approvals/inbox.js';
import { stateOf } from '../../../services/approvals/state.js';
import { submitApproval, submitGrant, submitRejection } from '../../../services/approvals/submit.js';
import { isWithin } from '../roles.js';
import { type Route, type RouteRequest, route } from '../route.js';
import { approvalPath, approvalStatus, hash, operation, statement } from '../schemas.js';

const request = z.looseObject({
  id: z.string(),
  name: z.string(),
  mandate: hash,
  status: approvalStatus,
  operation,
  digest: hash.describe('Compute it again from `operation` before signing.'),
  salt: z.string(),
  requester: z.string(),
  reason: z.string(),
  expires: z.string(),
  needed: z.int(),
  needsReason: z.literal(true).optional().describe('The subject of an approval must have a `reason`.'),
  grounds: z
    .array(z.looseObject({ kind: z.string(), name: z.string() }))
    .optional()
    .describe('Sign them as `covers` for a lasting grant.'),
  approvals: z.array(statement),
});

const state = z.looseObject({
  status: approvalStatus,
  says: z.string(),
  signed: z.array(z.looseObject({ member: z.string(), name: z.string(), reason: z.string().optional() })),
  released: z.array(z.looseObject({ receipt: z.int() })),
});

/** A log also holds the requests of a delegation's parent and siblings. */
async function requestWithin({ home, name }: RouteRequest, id: string): Promise<ApprovalRequest> {
  const found = await findApproval(home, id, name);
  if (!isWithin(found.name, name)) throw unknownApproval(id);
  return found;
}

const decisions = [
  { verb: 'approve', type: 'approval', submit: submitApproval },
  { verb: 'grant', type: 'grant', submit: submitGrant },
  { verb: 'reject', type: 'rejection', submit: submitRejection },
];

export const approvalRoutes: readonly Route[] = [
  route({
    id: 'listApprovals',
    method: 'get',
    path: '/approvals',
    summary: 'The pending requests of the mandate and its delegations, oldest first.',
    roles: ['approver'],
    answer: z.object({ requests: z.array(request) }),
    handle: async ({ home, name }) => ({ requests: await listApprovals(home, name) }),
  }),
  route({
    id: 'getApproval',
    method: 'get',
    path: '/approvals/{id}',
    summary: 'One request, in any state.',
    roles: ['approver'],
    params: approvalPath,
    answer: z.object({ request, state }),
    async handle(asked) {
      const found = await requestWithin(asked, asked.params.id);
      return { request: found, state: await stateOf(asked.home, found) };
    },
  }),
  route({
    id: 'listGiven',
    method: 'get',
    path: '/grants',
    summary: 'The approvals and grants that can still be used. Rejecting its request withdraws one.',
    roles: ['approver'],
    answer: z.object({
      given: z.array(
        z.object({
          id: z.string(),
          words: z.string(),
          by: z.array(z.string()),
          uses: z.int().optional(),
          until: z.string(),
        }),
      ),
    }),
    handle: async ({ home, name }) => ({
      given: (await listGiven(home, name)).map(({ request: { id }, ...terms }) => ({ id, ...terms })),
    }),
  }),
  ...decisions.map(({ verb, type, submit }) =>
    route({
      id: verb,
      method: 'post',
      path: `/approvals/{id}/${verb}`,
      summary: `Hand in an approver's signed ${type}.`,
      roles: ['approver'],
      params: approvalPath,
      body: statement,
      answer: z.object({ request }),
      async handle(asked) {
        const { id, name } = await requestWithin(asked, asked.params.id);
        return { request: await submit(asked.home, id, asked.body, name) };
      },
    }),
  ),
];
