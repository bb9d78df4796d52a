import { chainOf, mandateById, mandateFiles, standingOf } from '../../core/index.js';
import { type Code, type Decision, InputError, isJsonObject, type Json } from '../../core/operation/index.js';
import { records } from '../../defences/records/defence.js';
import { readReceipts } from '../../services/export.js';
import type { Home } from '../../services/home/open.js';
import { sentenceFor } from '../../verify/sentence.js';
import { fileForm, placeOf, valueAt } from './edits.js';
import { type PastCall, pastCallOf, pastCalls } from './history.js';
import { type Change, smallestChange } from './smallest-change.js';

export interface Explanation {
  readonly receipt: number;
  readonly time: string;
  /** The name of the mandate that the call was made under. */
  readonly mandate: string;
  readonly summary: string;
  readonly decision: Decision;
  readonly code: Code;
  readonly layer?: string;
  readonly rule?: string;
  /** The rule, as it stood then. */
  readonly terms?: Json;
  readonly cites?: readonly number[];
  /** To the mandates in force now, in this order. */
  readonly changes: readonly Change[];
  /** The file that the mandate in force was issued from. */
  readonly file?: string;
  readonly advice: readonly string[];
}

/** For the codes that no rule of the mandate decides. */
function remedyFor(code: Code, name: string): string | undefined {
  const cleanSession = `\`mandate session reset ${name}\` starts a session that has read nothing.`;
  const remedies: Partial<Record<Code, string>> = {
    expired: 'The mandate had expired. Its principal can issue it again.',
    suspended: `The lease had lapsed. A guardian can run \`mandate renew ${name}\`.`,
    frozen: `The mandate was frozen. Its guardians can run \`mandate unfreeze ${name}\`.`,
    revoked: 'The mandate was revoked, for good. It can be issued again only to a new agent key.',
    tool_changed: `Read the tool's new definition with \`mandate tools list ${name}\`, which says how to accept it.`,
    untrusted_destination: `A destination that the user names in the prompt is trusted. ${cleanSession}`,
    untrusted_effect: `Provenance goes by the tool's traits under \`tools\`: correct them if they say too much, or say why it is \`harmless\`. ${cleanSession}`,
    rule_of_two: `Split the task, or correct the tool's traits under \`tools\`. ${cleanSession}`,
    off_plan: `The session's plan cannot change once it has read untrusted content. ${cleanSession}`,
    over_rate_limit: 'Waiting also works: room comes back as earlier calls leave the window.',
    record_missing:
      'The call needs a look-up earlier in its session, a row of the register, or a fact from your application.',
    record_mismatch: 'The call must agree with its record. If the record is wrong, correct it where it is kept.',
    record_used: `If an earlier call had no effect, \`mandate credit ${name} RECEIPT\` frees what it used.`,
    approval_rejected: 'A person rejected this request.',
  };
  return remedies[code];
}

const wasStopped = ({ body }: PastCall): boolean => body.decision !== 'allow' || body.prompted !== undefined;

async function findCall(home: Home, name: string, index: number | undefined): Promise<PastCall> {
  const size = await home.journal(name).read((view) => standingOf(view, name) && view.size);
  if (index === undefined) {
    for await (const call of pastCalls(home, name)) if (wasStopped(call)) return call;
    throw new InputError(`No call under ${name} was refused or is held. Name a receipt from \`mandate log ${name}\`.`);
  }
  for await (const receipt of readReceipts(home, name, { from: index, to: index + 1 })) {
    const { body, detail } = receipt;
    if (body.kind === 'decision') return pastCallOf(home, name, receipt);
    if (body.kind === 'outcome') return findCall(home, name, Number(body.call));
    throw new InputError(`Receipt ${index} is not the decision of a call. It says: ${sentenceFor(body, detail)}`);
  }
  throw new InputError(`There is no receipt ${index}: those of ${name} go from 0 to ${size - 1}.`);
}

async function citesUserFreeze(home: Home, name: string, cites: unknown): Promise<boolean> {
  const [from] = (cites ?? []) as number[];
  if (from === undefined) return false;
  for await (const { body } of readReceipts(home, name, { from, to: from + 1 })) return body.kind === 'user_freeze';
  return false;
}

async function remedies(
  home: Home,
  { body, name, request }: PastCall,
): Promise<Pick<Explanation, 'changes' | 'advice'>> {
  const code = (body.prompted ?? body.code) as Code;
  const isOneUser = code === 'frozen' && (await citesUserFreeze(home, name, body.cites));
  const thaw = `That user was frozen. The guardians can run \`mandate unfreeze ${name} --user USER\`.`;
  const general = [isOneUser ? thaw : (remedyFor(code, name) ?? [])].flat();
  const once =
    body.decision === 'ask' && body.approval
      ? [`While its request is pending, \`mandate approve ${body.approval}\` lets it run once.`]
      : [];
  // A dry run takes records to hold, so it would find nothing in the way.
  if (body.layer === records.name) return { changes: [], advice: [...once, ...general] };
  if (!request)
    return { changes: [], advice: [...general, 'Its arguments are not on record, so no change can be worked out.'] };
  const chain = await home.journal(name).read((view) => chainOf(view, name));
  const time = Date.parse(body.time);
  const { changes, blocked } = await smallestChange(home, chain, {
    request,
    time,
    afterUntrusted: code === 'untrusted_destination',
  });
  const state = blocked ? [`No edit of the mandate's lists or limits was found that allows it. ${blocked.reason}`] : [];
  if (!blocked && changes.length === 0)
    state.push('The rules in force need no change: in a new session, they allow it.');
  if (body.rule === 'otherwise' && changes.some(({ value }) => isJsonObject(value) && 'args' in value))
    state.push('With this rule, a call of the tool with other values is refused, and no longer asks.');
  return { changes, advice: [...state, ...once, ...general] };
}

/** Why a call was decided as it was. Without an index, the latest that was refused or is held. */
export async function explain(home: Home, name: string, index?: number): Promise<Explanation> {
  const call = await findCall(home, name, index);
  const { body, detail } = call;
  const { decision, code, layer, rule, cites } = body as unknown as Explanation;
  const { mandate, source } = await home.journal(name).read(async (view) => ({
    mandate: await mandateById(view, body.mandate),
    source: await view.get(mandateFiles, call.name),
  }));
  // Under a delegation the rule may be a parent's, and the receipt does not say whose.
  const terms = rule === undefined || call.name.includes('/') ? undefined : valueAt(mandate, placeOf(rule));
  return {
    receipt: body.index,
    time: body.time,
    mandate: call.name,
    summary: sentenceFor(body, detail),
    decision,
    code,
    layer,
    rule,
    terms: terms === undefined ? undefined : fileForm(terms, placeOf(rule ?? '')),
    cites,
    file: source?.file,
    ...(wasStopped(call) ? await remedies(home, call) : { changes: [], advice: [] }),
  };
}
