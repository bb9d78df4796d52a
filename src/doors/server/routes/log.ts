import { z } from 'zod';
import { InputError } from '../../../core/operation/index.js';
import { type Receipt, receiptType, toHex } from '../../../core/pure.js';
import { exportReceipts } from '../../../services/export.js';
import { observe } from '../../../services/guardians/observe.js';
import { overseers } from '../roles.js';
import { type Route, type RouteRequest, route } from '../route.js';
import { hash, index, jsonObject, numeral, statement } from '../schemas.js';

const mostReceipts = 1000;

const proof = z.object({ path: z.array(hash) });

const receipt = z.object({
  type: z.literal(receiptType),
  body: jsonObject,
  leaf: hash,
  proof: proof.extend({ size: index, root: hash }),
  notary: z.string(),
  signature: z.string(),
});

/** A missing node would otherwise be reported as tampering. */
async function refuseBeyondLog({ home, name }: RouteRequest, size: number): Promise<void> {
  const head = await home.journal(name).head();
  if (size > head.size) throw new InputError(`The log has ${head.size} receipts, not ${size}.`);
}

export const logRoutes: readonly Route[] = [
  route({
    id: 'listReceipts',
    method: 'get',
    path: '/receipts',
    summary: 'Signed receipts in order, without their values. A page is proved against one head.',
    roles: overseers,
    query: z.strictObject({ from: numeral().default(0), limit: numeral(mostReceipts).default(100) }),
    answer: z.object({ receipts: z.array(receipt), size: index.describe('How many the log holds.') }),
    async handle({ home, name, query: { from, limit } }) {
      const receipts: Receipt[] = [];
      for await (const each of exportReceipts(home, name, { from, to: from + limit })) receipts.push(each);
      return { receipts, size: receipts[0]?.proof.size ?? (await home.journal(name).head()).size };
    },
  }),
  route({
    id: 'getCheckpoint',
    method: 'get',
    path: '/checkpoint',
    summary: 'The latest tree head.',
    roles: overseers,
    answer: z.object({
      log: z.string(),
      size: index,
      root: hash,
      checkpoint: z.string().describe('A C2SP checkpoint, signed by the notary.'),
    }),
    async handle({ home, name }) {
      const head = await home.journal(name).head();
      return { ...head, root: toHex(head.root) };
    },
  }),
  route({
    id: 'observe',
    method: 'get',
    path: '/head',
    summary: "The mandate's state under the notary's fresh signature, and proof that the log only grew after `since`.",
    roles: overseers,
    query: z.strictObject({ since: numeral().default(0) }),
    answer: z.object({
      mandates: z.array(statement),
      leases: z.array(statement),
      head: z.string(),
      status: statement,
      attestations: z.array(statement),
      earlier: proof.extend({ size: index, root: hash }).optional(),
    }),
    handle: ({ home, name, query }) => observe(home, name, query.since),
  }),
  route({
    id: 'proveConsistency',
    method: 'get',
    path: '/consistency',
    summary: 'An RFC 6962 proof that the log at size `to` extends the log at size `from`.',
    roles: overseers,
    query: z.strictObject({ from: numeral(), to: numeral() }),
    answer: proof,
    async handle(request) {
      const { from, to } = request.query;
      if (from > to) throw new InputError('`from` must not be above `to`.');
      await refuseBeyondLog(request, to);
      return { path: (await request.home.journal(request.name).consistencyProof(from, to)).map(toHex) };
    },
  }),
  route({
    id: 'proveInclusion',
    method: 'get',
    path: '/inclusion',
    summary: 'An RFC 6962 proof that a receipt is in the log at this size.',
    roles: overseers,
    query: z.strictObject({ index: numeral(), size: numeral() }),
    answer: proof,
    async handle(request) {
      const { index, size } = request.query;
      if (index >= size) throw new InputError('`index` must be below `size`.');
      await refuseBeyondLog(request, size);
      return { path: (await request.home.journal(request.name).inclusionProof(index, size)).map(toHex) };
    },
  }),
];
