import { z } from 'zod';
import { findApproval, submitApproval, submitGrant, submitRejection, unknownApproval } from '../../../core/index.js';
import type { ApprovalRequest } from '../../../core/pure.js';
import { listApprovals } from '../../../services/approvals/inbox.js';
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
  approvals: z.array(statement),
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
    answer: z.object({ request }),
    handle: async (asked) => ({ request: await requestWithin(asked, asked.params.id) }),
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
