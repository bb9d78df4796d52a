import { z } from 'zod';
import { chainOf } from '../../../core/index.js';
import type { Statement } from '../../../core/pure.js';
import { present } from '../../../services/counterparty/present.js';
import { receive } from '../../../services/guardians/act.js';
import { statusOf } from '../../../services/status/status.js';
import { roles, runners } from '../roles.js';
import { type Route, route } from '../route.js';
import { hash, identifier, index, jsonObject, statement } from '../schemas.js';

const tally = z.object({ action: z.string(), voters: z.array(z.string()), quorum: z.int(), met: z.boolean() });

/** For a mandate with a smart account. */
const ofAccount = {
  account: z.looseObject({ done: z.boolean(), todo: z.string().optional() }).optional(),
  ballots: z
    .array(jsonObject)
    .optional()
    .describe("The guardians' signatures for the account. Anyone can submit them."),
  unchanged: z.boolean().optional(),
};

export const mandateRoutes: readonly Route[] = [
  route({
    id: 'getStatus',
    method: 'get',
    path: '/status',
    summary: 'What `mandate status --json` prints.',
    roles,
    answer: z.looseObject({
      name: z.string(),
      id: hash,
      state: z.enum(['live', 'suspended', 'frozen', 'revoked', 'expired']),
      epoch: index,
      notary: z.string(),
      lease_until: z.string().optional(),
      receipts: index,
      receipts_root: hash,
      budgets: z.array(jsonObject),
      gaps: z.array(jsonObject),
      votes: z.array(tally),
    }),
    handle: ({ home, name }) => statusOf(home, name),
  }),
  route({
    id: 'getChain',
    method: 'get',
    path: '/chain',
    summary: 'The signed mandate in force, after those that it was delegated from.',
    roles,
    answer: z.object({ chain: z.array(statement) }),
    async handle({ home, name }) {
      const chain = await home.journal(name).read((view) => chainOf(view, name));
      return { chain: chain.map(({ signed }) => signed) };
    },
  }),
  route({
    id: 'present',
    method: 'post',
    path: '/presentations',
    summary: "Show the mandate to one counterparty. The server must hold the agent's key.",
    roles: runners,
    body: z.strictObject({ audience: identifier, challenge: identifier.optional() }),
    answer: z.looseObject({ type: z.string(), mandates: z.array(statement), status: statement, proof: statement }),
    handle: ({ home, name, body }) => present(home, name, body),
  }),
  route({
    id: 'submitLease',
    method: 'post',
    path: '/leases',
    summary: "Hand in a guardian's signed lease.",
    roles: ['guardian'],
    body: statement,
    answer: z.object({ lease: statement, receipt: index, ...ofAccount }),
    handle: ({ home, name, body }) => receive(home, name, body as Statement, 'lease'),
  }),
  route({
    id: 'submitVote',
    method: 'post',
    path: '/votes',
    summary: "Hand in a guardian's signed vote. The one that completes the quorum carries the motion out.",
    roles: ['guardian'],
    body: statement,
    answer: tally.extend(ofAccount),
    handle: ({ home, name, body }) => receive(home, name, body as Statement, 'vote'),
  }),
];
