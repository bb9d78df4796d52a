import {
  isJsonList,
  isJsonObject,
  type Json,
  type JsonObject,
  quoted,
  stringifyJson,
  visible,
} from '../core/operation/index.js';
import type { ReceiptBody } from '../core/pure.js';
import { callOf } from './calls.js';

const longestArguments = 100;

const listOf = (value: unknown): readonly Json[] => (isJsonList(value) ? value : []);

/** A signer in a few characters: a key's two ends, or the name of someone who has only a passkey. */
export const shortKey = (key: Json): string =>
  String(key)
    .replace(/^did:key:(.{6}).+(.{4})$/, '$1…$2')
    .replace(/^person:/, '');

/** What to call keys, by DID. */
type Names = Readonly<Record<string, string>>;

function deedOf({ deed, sum, transaction }: ReceiptBody): string {
  const did = {
    deploy: 'put this issue in force',
    fund: `paid in ${sum}`,
    recover: `recovered ${sum}`,
    bond: `posted the bond, which holds ${sum}`,
    notice: `gave notice on the bond of ${sum}`,
    withdraw: `withdrew what no claim locks of the bond, leaving ${sum}`,
  }[String(deed)];
  return `On chain, the principal ${did}, in transaction ${transaction}.`;
}

function taskOf({ action, task, snapshot, to }: ReceiptBody, { prompt, command }: JsonObject = {}): string {
  const held = snapshot ? `snapshot ${String(snapshot).slice(0, 12)}` : 'no snapshot';
  const words = String(prompt ?? listOf(command).join(' '));
  if (action === 'begin') return `A task began, with ${held}${words && `: ${quoted(words, longestArguments)}`}.`;
  if (action === 'undo') return `The project was to go back to receipt ${to}. What it held is ${held}.`;
  return action === 'end' ? `Task ${task} ended, with ${held}.` : `Took ${held} during task ${task}.`;
}

function exitOf({ layer, event, decision, code }: ReceiptBody, detail: JsonObject = {}): string {
  const command = listOf(detail.command).join(' ').slice(0, longestArguments);
  const what = `${layer} ${event} ${detail.to ?? detail.url ?? detail.archive ?? command}`.trim();
  if (decision !== 'allow') return `Stopped at ${what} (${code}). ${detail.reason ?? ''}`.trim();
  return `Passed ${what}${detail.status === undefined ? '' : `, with exit code ${detail.status}`}.`;
}

function claimOf({ stage, claimant, amount, award, share, asset, cites }: ReceiptBody): string {
  const claim = `The claim of ${claimant} for ${amount} ${asset}${cites ? `, over call ${listOf(cites).join()},` : ''}`;
  const news: Readonly<Record<string, string>> = {
    open: 'was opened, and locks that much of the bond',
    awarded: `was awarded ${award} ${asset}`,
    dismissed: 'was dismissed',
    lapsed: 'lapsed with no ruling',
    settled: `took ${share} ${asset} from the bond`,
  };
  return `${claim} ${news[String(stage)]}.`;
}

function signedReason({ statement }: JsonObject = {}): string {
  const reason = isJsonObject(statement) && isJsonObject(statement.subject) && statement.subject.reason;
  return reason ? ` Their reason: ${quoted(String(reason), 500)}.` : '';
}

function describe(body: ReceiptBody, detail: JsonObject | undefined, names: Names): string {
  const named = (key: unknown): string => names[String(key)] ?? shortKey(String(key));
  // An approver is called by the name that the mandate gave them.
  const by = (isJsonList(body.names) ? body.names : listOf(body.by).map(named)).join(', ');
  const cited = listOf(body.cites).join(', ');
  switch (body.kind) {
    case 'decision': {
      if (body.prompted)
        return `Asked in the host's prompt about ${callOf(body, detail)} (${body.prompted}). ${detail?.reason ?? ''}`.trim();
      if (body.decision === 'allow')
        return `Allowed ${callOf(body, detail)}${body.approval ? `, as approved in ${body.approval}` : ''}.`;
      const verb = body.decision === 'ask' ? 'Asked about' : 'Refused';
      return `${verb} ${callOf(body, detail)} (${body.code}). ${detail?.reason ?? ''}`.trim();
    }
    case 'exit':
      return exitOf(body, detail);
    case 'outcome':
      return `Call ${body.call} ${{ done: 'finished', failed: 'failed', unknown: 'got no answer. It may have run', not_dispatched: 'never left', paused: 'paused', permitted: 'got its permit' }[String(body.status)]}${body.confirmed ? ' (confirmed in the host, unsigned)' : ''}.${detail?.kept ? ` Kept: ${stringifyJson(detail.kept).slice(0, 500)}` : ''}`;
    case 'mandate':
      return `${body.predecessor ? 'Reissued' : 'Issued'} ${body.name} (${body.mandate.slice(0, 12)}).`;
    case 'lease':
      return `Leased until ${body.until} by ${by}.`;
    case 'vote':
      return `${by} voted to ${body.action}.`;
    case 'freeze':
      return body.cause ? `The breaker froze the mandate on ${body.cause}: receipts ${cited}.` : `Frozen by ${by}.`;
    case 'unfreeze':
      return `Thawed by ${by}.`;
    case 'user_freeze':
    case 'user_unfreeze': {
      const calls = `the calls for ${detail ? quoted(String(detail.user)) : 'one user'}`;
      if (body.cause) return `The breaker froze ${calls}: receipts ${cited}.`;
      return `${by} ${body.kind === 'user_freeze' ? 'froze' : 'thawed'} ${calls}.`;
    }
    case 'revoke':
      return `Revoked by ${by}.`;
    case 'account': {
      if (body.deed) return deedOf(body);
      const lease = body.state === 'live' ? ` until ${body.until}` : '';
      return `On chain, the account is ${body.state}${lease}${body.transaction ? `, after transaction ${body.transaction}` : ''}.`;
    }
    case 'credential':
      return `The ${body.role} credential ${body.credential} was ${body.action === 'issue' ? 'issued' : 'revoked'}.`;
    case 'approval':
      return `${by} approved request ${body.approval}.${signedReason(detail)}`;
    case 'grant':
      return `${by} granted calls like that of request ${body.approval}.${signedReason(detail)}`;
    case 'rejection':
      return `${by} ${body.withdraws ? 'withdrew what was given on' : 'rejected'} request ${body.approval}.${signedReason(detail)}`;
    case 'credit':
      if (body.seller) return `The seller ${body.seller} signed a ${body.cause}, so receipt ${cited} costs nothing.`;
      return `The principal credited receipt ${cited}. ${detail?.reason ?? ''}`.trim();
    case 'answer': {
      const signed = by ? `signed by ${by}` : 'not signed by a seller that the mandate names';
      return `The seller ${body.answer} call ${body.call} (HTTP ${body.http_status}, ${signed}).`;
    }
    case 'register':
      if (body.action === 'withdrawn') return `${by} withdrew the change to the register ${body.register}.`;
      return `${by} ${body.action === 'proposed' ? 'proposed' : 'approved'} a change to ${body.count} of the rows of ${body.register}${body.from ? `, which holds from ${body.from}` : ''}.${signedReason(detail)}`;
    case 'claim':
      return claimOf(body);
    case 'passkey':
      if (body.action === 'enrol') return `${named(body.member)} enrolled the passkey ${body.passkey}.`;
      if (body.action === 'sign_in')
        return `${named(body.member)} signed in, as a member of ${listOf(body.groups).join(', ') || 'no group that counts here'}.`;
      return body.action === 'invite'
        ? `${named(body.member)} was invited to enrol a passkey.`
        : `The passkey ${body.passkey} of ${named(body.member)} was revoked.`;
    case 'review':
      return `${named(body.by)} ${body.grade} card ${body.card}. ${detail?.reason ?? ''}`.trim();
    case 'question':
      return `Question ${body.question} was ${body.action === 'ask' ? 'asked' : 'closed'}. ${detail?.decision ?? ''}`.trim();
    case 'cards':
      return `Quarantined ${body.count} ${body.count === 1 ? 'card' : 'cards'}${detail ? ` from ${detail.source}` : ''}.`;
    case 'content':
      return `The agent read ${detail ? quoted(String(detail.text), 300) : 'outside content'}.`;
    case 'task':
      return taskOf(body, detail);
    case 'erased':
      return `The values of ${body.count} of the receipts from ${body.first} to ${body.last} were erased.`;
    case 'restored':
      return 'The store was put back to an earlier state, so later receipts may be lost.';
    case 'notary':
      return "The notary's key was replaced.";
    default: {
      const {
        log: _log,
        index: _index,
        prev: _prev,
        time: _time,
        mandate: _mandate,
        commitment: _commitment,
        kind,
        ...rest
      } = body;
      const facts = Object.entries(rest).flatMap(([key, value]) =>
        typeof value === 'object' ? [] : [`${key} ${String(value).slice(0, 64)}`],
      );
      return `${kind.charAt(0).toUpperCase()}${kind.slice(1).replaceAll('_', ' ')}${facts.length > 0 ? `: ${facts.join(', ')}` : ''}.`;
    }
  }
}

function observed({ would, decision }: ReceiptBody, detail?: JsonObject): string {
  if (!isJsonObject(would) || would.decision === decision) return '';
  if (would.decision === 'allow') return ' The observed terms would have allowed it.';
  const verb = would.decision === 'ask' ? 'asked' : 'refused it';
  return ` The observed terms would have ${verb} (${would.code}). ${detail?.would ?? ''}`.trimEnd();
}

/** A receipt as one line of plain text, with nothing unseen in it. */
export function sentenceFor(body: ReceiptBody, detail?: JsonObject, names: Names = {}): string {
  return visible(describe(body, detail, names) + observed(body, detail));
}
