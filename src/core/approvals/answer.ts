// What becomes of an ask: an approval or a grant answers it, or it is put to a person.

import { type Case, spentBy } from '../call/judge.js';
import type { Notice } from '../call/notice.js';
import { hashedKey, sortable } from '../journal/keys.js';
import type { Allowance } from '../journal/state.js';
import type { Draft } from '../journal/view.js';
import { randomHex } from '../keys/bytes.js';
import { timestamp } from '../keys/statement.js';
import { cannotBeUndone } from '../operation/effect.js';
import { exactEncoding } from '../operation/json.js';
import { limit } from '../operation/limits.js';
import { digestOperation } from '../operation/operation.js';
import { quoted } from '../operation/text.js';
import { deny, type Ground, type Verdict } from '../operation/verdict.js';
import { commit, saltBytes } from '../receipts/receipt.js';
import { leafOf, standingOf } from '../standing/chain.js';
import { isPrincipalAlone } from './admitted.js';
import { countSigners } from './approvers.js';
import { covers, type Question } from './likeness.js';
import { whyNotShowable } from './parts.js';
import {
  askedTable,
  lineOf,
  pendingRows,
  readRequest,
  releasedTable,
  setAllowance,
  unknownApproval,
  usable,
  writeRequest,
} from './records.js';
import type { ApprovalRequest } from './request.js';

export interface Answer {
  readonly verdict: Verdict;
  readonly notices?: readonly Notice[];
  /** Spends the approval or grant, in the commit that releases the call. It returns what the receipt must say. */
  use?(): { readonly body: object; readonly detail: object };
}

interface Asking {
  readonly requester: string;
  readonly approval?: string;
  readonly note?: string;
  readonly hostPrompts?: boolean;
}

const longestNote = 4000;

/** People in several time zones may need a weekend. */
const longerForSeveral = 4;

const needs = ({ chain, rulings }: Case): Pick<ApprovalRequest, 'needed' | 'needsReason' | 'reserved'> => ({
  needed: Math.max(...rulings.map(({ approvers }) => approvers)),
  needsReason: rulings.find(({ needsReason }) => needsReason)?.needsReason,
  reserved: (chain[0].baseline && (rulings[0]?.needsSignature || rulings[0]?.verdict.decision === 'ask')) || undefined,
});

/** No yes is remembered for what destroys, pays, publishes or changes access. */
function groundsOf({ operation, observers, rulings }: Case, asked: Verdict): readonly Ground[] | undefined {
  let { grounds = [] } = asked;
  for (const { steps, event, scope } of observers)
    if (grounds.length > 0) grounds = steps.narrow?.(event, grounds, scope) ?? grounds;
  const isGrave = ({ effect = 'unknown' }: Partial<Ground>): boolean => effect !== 'unknown' && cannotBeUndone(effect);
  const isNarrow = grounds.length > 0 && !grounds.some((ground) => ground.kind === 'call' || isGrave(ground));
  if (!isNarrow || isGrave({ effect: operation.context.effect }) || rulings.some(({ mayPay }) => mayPay))
    return undefined;
  return [...new Map(grounds.map((ground) => [exactEncoding(ground), ground])).values()];
}

function questionOf(draft: Draft, tried: Case, asked: Verdict, requester: string): Question {
  const { id: mandate, name } = leafOf(tried.chain);
  const line = lineOf(standingOf(draft, name));
  return { mandate, line, requester, code: asked.code, grounds: groundsOf(tried, asked), operation: tried.operation };
}

/** Counts one use, in the commit whose next receipt releases the call. */
function spend(draft: Draft, kind: 'approved' | 'grants', request: ApprovalRequest, allowance: Allowance): void {
  setAllowance(draft, kind, request.id, { ...allowance, uses: allowance.uses - 1 });
  draft.put(releasedTable, `${request.id} ${sortable(draft.size)}`, draft.size);
  if (allowance.uses === 1) writeRequest(draft, { ...request, status: 'used' });
}

const isUndecided = ({ status, via }: ApprovalRequest): boolean =>
  status === 'pending' || (status === 'approved' && !!via);

function released(id: string, asked: Verdict, by: string): Verdict {
  return { decision: 'allow', code: 'allowed', reason: `${by} covers it.`, approval: id, rule: asked.rule };
}

function waiting({ id }: ApprovalRequest, asked: Verdict): Verdict {
  return {
    ...asked,
    approval: id,
    reason: `${asked.reason} It has not run. Request ${id} is pending: once a person has approved it, repeat the identical call.`,
  };
}

/** The answer that a request for this very operation gives. */
function answerBy(draft: Draft, tried: Case, asked: Verdict, request: ApprovalRequest, digest: string): Answer {
  const { id: approval, status, salt, rejection } = request;
  const allowance = draft.state.approved?.[approval];
  if (status === 'pending')
    return {
      verdict:
        asked.decision === 'ask'
          ? waiting(request, asked)
          : waiting(request, { ...asked, decision: 'ask', code: request.code, reason: request.reason }),
    };
  if (status === 'used')
    return {
      verdict: deny('approval_used', `Approval ${approval} has been used, and the call is not run again.`, {
        approval,
      }),
    };
  if (status === 'rejected') {
    const why = rejection?.reason ? ` Their reason: ${quoted(rejection.reason, 1000)}.` : '';
    return { verdict: deny('approval_rejected', `A person rejected this call.${why} Do not repeat it.`, { approval }) };
  }
  if (!usable(draft, allowance) || status === 'expired') {
    return {
      verdict: deny('approval_expired', `Approval ${approval} has expired. Make the call anew to ask again.`, {
        approval,
      }),
    };
  }
  const [signed] = request.approvals;
  const isForThis = request.approvals.every(({ subject }) => subject.operation === commit(salt, digest));
  if (!signed || !isForThis || !countSigners(draft, tried.chain, request, request.approvals, needs(tried)).met) {
    return {
      verdict: deny('approval_invalid', `Approval ${approval} lacks the signatures that the mandate now requires.`, {
        approval,
      }),
    };
  }
  return {
    verdict: released(approval, asked, `Approval ${approval}`),
    use() {
      spend(draft, 'approved', request, allowance);
      const release = {
        approved: signed.subject.operation,
        released: commit(salt, digest),
        statements: request.approvals,
      };
      return { body: { release }, detail: { approval_salt: salt } };
    },
  };
}

/** `own` is the request for this very call, if it has one. Once a grant has released the call, nobody is asked about it. */
async function answerByGrant(
  draft: Draft,
  tried: Case,
  asked: Verdict,
  question: Question,
  own?: ApprovalRequest,
): Promise<Answer | undefined> {
  for (const [id, allowance] of Object.entries(draft.state.grants ?? {})) {
    const request = usable(draft, allowance) ? await readRequest(draft, id) : undefined;
    const grant = request?.grant;
    if (!grant || !covers(request, question)) continue;
    if (!countSigners(draft, tried.chain, request, [grant], needs(tried)).met) continue;
    const use: Answer['use'] = () => {
      spend(draft, 'grants', request, allowance);
      if (own && isUndecided(own)) writeRequest(draft, { ...own, status: 'used', via: id });
      return { body: { grant: id }, detail: { grant } };
    };
    return { verdict: released(id, asked, `The grant made on request ${id}`), use };
  }
  return undefined;
}

/** A yes at the keyboard is unsigned, so it stands only for the principal's own, and never for money or an `approval`. */
function answerByPrompt({ operation, chain, rulings }: Case, asked: Verdict): Answer | undefined {
  const needsSignature = rulings.some(({ mayPay, needsSignature }) => mayPay || needsSignature);
  if (needsSignature || !isPrincipalAlone(chain) || whyNotShowable(operation)) return undefined;
  const { code: prompted, reason, layer, rule } = asked;
  return { verdict: { decision: 'allow', code: 'allowed', reason, prompted, layer, rule } };
}

/** A request that a grant seemed to answer, and does not, waits for a person again. */
function reopened(draft: Draft, request: ApprovalRequest): ApprovalRequest {
  if (!request.via || !isUndecided(request)) return request;
  const pending: ApprovalRequest = { ...request, status: 'pending', via: undefined };
  writeRequest(draft, pending);
  return pending;
}

/** The open request that this one most likely changes, so that the approver is shown the difference. */
async function likelyPrevious(draft: Draft, key: string, { operation }: Case): Promise<string | undefined> {
  const latest = await readRequest(draft, (await draft.get(askedTable, key)) ?? '');
  const sameArguments =
    latest?.status === 'pending' && exactEncoding(latest.operation.args) === exactEncoding(operation.args);
  return latest?.status === 'approved' || sameArguments ? latest?.id : undefined;
}

async function fileRequest(draft: Draft, tried: Case, asked: Verdict, asking: Asking, digest: string): Promise<Answer> {
  const { operation, chain } = tried;
  const { name } = leafOf(chain);
  const question = questionOf(draft, tried, asked, asking.requester);
  const { line, requester } = question;
  const unshowable = whyNotShowable(operation);
  if (unshowable) return { verdict: deny('not_showable', `${asked.reason} ${unshowable}`) };
  if ((await pendingRows(draft, chain[0].name)).length >= limit('pending_approvals')) {
    return {
      verdict: deny(
        'too_many_approvals',
        `${limit('pending_approvals')} requests wait for a person already. Try again when some are decided.`,
      ),
    };
  }
  const toolKey = hashedKey(line, requester, operation.tool, operation.context.server);
  const request: ApprovalRequest = {
    id: randomHex(8),
    name,
    ...question,
    status: 'pending',
    digest,
    salt: randomHex(saltBytes),
    reason: asked.reason,
    spends: spentBy(tried),
    note: asking.note && asking.note.length > longestNote ? `${asking.note.slice(0, longestNote)}… (cut)` : asking.note,
    previous: asking.approval ?? (await likelyPrevious(draft, toolKey, tried)),
    receipt: draft.size,
    created: timestamp(draft.now),
    expires: timestamp(draft.now + limit('approval_request_ms') * (needs(tried).needed > 1 ? longerForSeveral : 1)),
    ...needs(tried),
    approvals: [],
  };
  writeRequest(draft, request);
  draft.put(askedTable, toolKey, request.id);
  draft.put(askedTable, hashedKey(line, requester, digest), request.id);
  return { verdict: waiting(request, asked), notices: [{ event: 'approval_requested', mandate: name, request }] };
}

async function answerUnnamed(
  draft: Draft,
  tried: Case,
  asked: Verdict,
  asking: Asking,
  digest: string,
): Promise<Answer> {
  const question = questionOf(draft, tried, asked, asking.requester);
  const id = await draft.get(askedTable, hashedKey(question.line, asking.requester, digest));
  const same = id === undefined ? undefined : await readRequest(draft, id);
  // A rejection stands for a while, so that the agent cannot wear the person down.
  const standing =
    (same?.status === 'approved' && !same.grant && !same.via) ||
    (same?.status === 'rejected' && draft.now < Date.parse(same.rejection?.until ?? same.expires));
  const answer = same && standing ? answerBy(draft, tried, asked, same, digest) : undefined;
  if (answer && answer.verdict.code !== 'approval_invalid') return answer;
  const granted = await answerByGrant(draft, tried, asked, question, same);
  const answered = granted ?? (asking.hostPrompts ? answerByPrompt(tried, asked) : undefined);
  if (answered) return answered;
  return same && isUndecided(same)
    ? { verdict: waiting(reopened(draft, same), asked) }
    : fileRequest(draft, tried, asked, asking, digest);
}

/** `asked` is an ask, or an allow whose caller named the approval that it wants to be released by. */
export async function answerAsk(draft: Draft, tried: Case, asked: Verdict, asking: Asking): Promise<Answer> {
  const digest = digestOperation(tried.operation);
  if (asking.approval === undefined) return answerUnnamed(draft, tried, asked, asking, digest);
  const named = await readRequest(draft, asking.approval);
  if (named?.name !== leafOf(tried.chain).name)
    return { verdict: deny('approval_unknown', unknownApproval(asking.approval).message) };
  const matches = named.digest === digest && named.requester === asking.requester;
  const question = questionOf(draft, tried, asked, asking.requester);
  const isGrantable = matches && (isUndecided(named) || (named.grant && named.status !== 'rejected'));
  const granted = isGrantable ? await answerByGrant(draft, tried, asked, question, named) : undefined;
  if (granted) return granted;
  if (matches || (named.status !== 'approved' && named.status !== 'pending'))
    return answerBy(draft, tried, asked, reopened(draft, named), digest);

  const changed = `This is not the operation that request ${named.id} was for.`;
  const fresh = asked.decision === 'ask' ? await answerUnnamed(draft, tried, asked, asking, digest) : undefined;
  if (fresh?.verdict.decision !== 'ask') return { verdict: deny('approval_mismatch', changed, { approval: named.id }) };
  return {
    ...fresh,
    verdict: { ...fresh.verdict, code: 'approval_mismatch', reason: `${changed} ${fresh.verdict.reason}` },
  };
}
