// What a seller says of a permit. The agent carries it here, so only a named seller's signature gives money back.
import {
  chainOf,
  type Draft,
  mandateById,
  type Payment,
  refund,
  signedMandates,
  wasRefunded,
} from '../../core/index.js';
import { Failure, InputError } from '../../core/operation/index.js';
import { type Did, isStatement, sortable, table, verifyStatement } from '../../core/pure.js';
import { type Answer, readAnswer } from '../../verify/permits/answer.js';
import { type Envelope, type Permit, unpackEnvelope } from '../../verify/permits/envelope.js';
import type { Refund } from '../../verify/permits/refund.js';
import type { Home } from '../home/open.js';

const answers = table<'unsigned' | 'signed'>({ name: 'answer', retention: 'for ever' });

export interface Recorded {
  /** The receipt that released the call. */
  readonly call: number;
  /** Whether this gave its payment back to the budgets. */
  readonly returned: boolean;
}

interface Order {
  readonly mandate: string;
  readonly call: number;
  readonly seller: string;
  /** Those that the root mandate names today, so that a reissue shuts out a stolen one. */
  readonly keys: readonly Did[];
}

async function orderOf(draft: Draft, name: string, permit: unknown): Promise<Order> {
  const [root] = await chainOf(draft, name);
  const mandate = isStatement(permit) && /^[0-9a-f]{64}$/.test(permit.mandate) ? permit.mandate : root.id;
  const isOurs = (await draft.get(signedMandates, mandate)) !== undefined;
  const signers = isOurs ? [(await mandateById(draft, mandate)).notary, root.notary] : [];
  const check = verifyStatement<Permit>(permit, { type: 'permit', mandate, signers });
  if (!check.ok) throw new Failure('invalid_statement', `It is not about a permit of ${root.name}. ${check.reason}`);
  const { receipt, audience } = check.statement.subject;
  const seller = new URL(audience).host;
  const keys = Object.entries(root.sellers ?? {}).find(([host]) => host === seller)?.[1] ?? [];
  return { mandate, call: receipt, seller, keys };
}

async function giveBack(draft: Draft, order: Order, by: Did, cause: string, detail?: object): Promise<Recorded> {
  const { mandate, call, seller } = order;
  const payment = (await draft.detail<{ payment?: Payment }>(call))?.payment;
  if (!payment || (await wasRefunded(draft, call))) return { call, returned: false };
  await refund(draft, call, payment);
  draft.append({ mandate, kind: 'credit', cites: [call], by: [by], seller, cause }, detail);
  return { call, returned: true };
}

function read(answer: Answer, keys: readonly Did[], now: number): ReturnType<typeof readAnswer> {
  try {
    return readAnswer(answer, keys, now);
  } catch {
    throw new InputError("The answer's headers are not HTTP headers.");
  }
}

/** Puts the answer on the receipts. Only a signed one can follow another, and none follows that. */
export async function recordAnswer(home: Home, name: string, answer: Answer): Promise<Recorded> {
  const envelope = (await unpackEnvelope(answer.permit)) as Envelope | undefined;
  return home.journal(name).write(async (draft) => {
    const order = await orderOf(draft, name, envelope?.permit);
    const { mandate, call, seller } = order;
    const { word, by } = read(answer, order.keys, draft.now);
    const earlier = await draft.get(answers, sortable(call));
    if (earlier === 'signed' || (earlier && !by)) return { call, returned: false };
    draft.put(answers, sortable(call), by ? 'signed' : 'unsigned');
    const said = { seller, answer: word, http_status: answer.status, by: by && [by] };
    const { permit, headers } = answer;
    draft.append({ mandate, kind: 'answer', call, ...said }, headers.signature ? { permit, headers } : undefined);
    return by && word === 'refused' ? giveBack(draft, order, by, 'refusal') : { call, returned: false };
  });
}

export function recordRefund(home: Home, name: string, statement: unknown): Promise<Recorded> {
  return home.journal(name).write(async (draft) => {
    const order = await orderOf(draft, name, isStatement(statement) && (statement.subject as Refund).permit);
    const { mandate, seller, keys: signers } = order;
    const check = verifyStatement(statement, { type: 'refund', mandate, signers, now: draft.now });
    if (check.ok) return giveBack(draft, order, check.signers[0] as Did, 'refund', { statement });
    const advice = check.problem === 'forged' ? ` Only a key under sellers.${seller} in the mandate counts.` : '';
    throw new Failure('invalid_statement', check.reason + advice);
  });
}
