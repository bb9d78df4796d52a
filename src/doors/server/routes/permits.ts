import { z } from 'zod';
import { Refusal } from '../../../core/operation/errors.js';
import { openPermitDesk } from '../../../services/counterparty/permits.js';
import { openLocalGuard } from '../../../services/guard.js';
import { longestLifetime } from '../../../verify/presentation.js';
import { sessionFor } from '../claims.js';
import { runners } from '../roles.js';
import { type Route, route } from '../route.js';
import { identifier, jsonObject, verdict } from '../schemas.js';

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
];
