import { z } from 'zod';
import { Refusal } from '../../../core/operation/index.js';
import { recordAnswer, recordRefund } from '../../../services/counterparty/answers.js';
import { openPermitDesk } from '../../../services/counterparty/permits.js';
import { openLocalGuard } from '../../../services/guard.js';
import { longestLifetime } from '../../../verify/presentation.js';
import { sessionFor } from '../claims.js';
import { runners } from '../roles.js';
import { type Route, route } from '../route.js';
import { identifier, jsonObject, verdict } from '../schemas.js';

const recorded = z.object({
  call: z.int().describe('The receipt that released the call.'),
  returned: z.boolean().describe('Whether this gave its payment back to the budgets.'),
});

export const permitRoutes: readonly Route[] = [
  route({
    id: 'issuePermit',
    method: 'post',
    path: '/permits',
    summary: 'Ask for a permit for one HTTP request to a seller. It counts as spent, and needs no settling.',
    roles: runners,
    body: z.strictObject({
      session: z.strictObject({ id: identifier, requester: identifier.optional() }),
      tool: z.string(),
      args: jsonObject,
      request: z.strictObject({
        method: identifier,
        url: z.url({ protocol: /^https?$/ }).max(8192),
        digest: identifier.describe('Its Content-Digest header.'),
      }),
      claimant: identifier.optional().describe("The seller's address, which may then claim from the bond."),
      approval: identifier.optional(),
      lifetime_ms: z.int().min(1).max(longestLifetime).optional(),
    }),
    answer: z.object({
      permit: z.string().optional().describe('The Mandate-Permit header.'),
      verdict: verdict.optional().describe('Why there is no permit.'),
    }),
    async handle({ home, name, caller, body, hungUp: signal }) {
      const desk = openPermitDesk(
        home,
        await openLocalGuard({ mandate: name, home }),
        sessionFor(caller, body.session),
      );
      try {
        return { permit: await desk(body, { lifetime: body.lifetime_ms, approval: body.approval, signal }) };
      } catch (error) {
        if (error instanceof Refusal) return { verdict: error.verdict };
        throw error;
      }
    },
  }),
  route({
    id: 'recordAnswer',
    method: 'post',
    path: '/permits/answers',
    summary: "Record a seller's answer. A refusal that a named seller signed gives the budget back, once.",
    roles: runners,
    body: z.strictObject({
      permit: z.string().describe('The Mandate-Permit header, as it was sent.'),
      status: z.int().min(100).max(599),
      headers: z
        .record(z.string().max(128), z.string().max(8192))
        .describe('Signature, Signature-Input and the headers that they cover.'),
    }),
    answer: recorded,
    handle: ({ home, name, body }) => recordAnswer(home, name, body),
  }),
  route({
    id: 'recordRefund',
    method: 'post',
    path: '/permits/refunds',
    summary: "Record a named seller's signed refund, which gives the budget back, once.",
    roles: runners,
    body: z.strictObject({ refund: jsonObject }),
    answer: recorded,
    handle: ({ home, name, body }) => recordRefund(home, name, body.refund),
  }),
];
