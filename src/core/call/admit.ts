// The step that holds the write lock: decide again on the present state, then reserve and write the receipt.

import { type Answer, answerAsk } from '../approvals/answer.js';
import { maskLapsed } from '../approvals/records.js';
import { hashedKey } from '../journal/keys.js';
import { maskValues } from '../journal/masking.js';
import type { Draft } from '../journal/view.js';
import { randomHex, sha256Hex, utf8 } from '../keys/bytes.js';
import type { VerifiedMandate } from '../mandate/mandate.js';
import { decimal } from '../operation/decimal.js';
import { stringifyJson } from '../operation/json.js';
import { limit } from '../operation/limits.js';
import { digestOperation, isRequest, type Operation } from '../operation/operation.js';
import { deny, type Verdict } from '../operation/verdict.js';
import { isStrike } from '../policy/breaker.js';
import { compile } from '../policy/decide.js';
import { commit, saltBytes } from '../receipts/receipt.js';
import { strike, watchSpending } from '../standing/breaker.js';
import { leafOf, standingOf, stoppage } from '../standing/chain.js';
import type { CallOptions, Finished } from './api.js';
import { type Entry, forget, keep, keptOf, type Life, lifeOf, noteActive, setLife } from './entries.js';
import { findHandOver, handOver } from './hand-over.js';
import { type Case, judge, overdrawn, spentBy, takenOver, wouldBe } from './judge.js';
import { accountOf, book, type Debit, noteCharges, type Payment } from './ledger.js';
import type { Notice } from './notice.js';
import { findOpenCall, openCall } from './open-calls.js';
import { record } from './steps.js';

/** Who makes a call. */
export interface Origin {
  readonly session: string;
  readonly requester?: string;
  readonly caller?: string;
}

type Detail = { readonly session: string; readonly operation?: Operation; readonly [value: string]: unknown };

export interface Admission {
  readonly verdict: Verdict;
  /** To be sent once the commit is durable. */
  readonly notices: readonly Notice[];
  /** What the call gave, when it had finished before. */
  readonly earlier?: Finished;
  /** The session that a released call belongs to. */
  readonly session?: string;
}

/** An agent can be denied as often as it likes, and must not fill the disk that way. */
function tooLargeToKeep({ operation, note }: Detail): { bytes: number; sha256: string } | undefined {
  const bytes = utf8(stringifyJson({ operation, note }));
  return bytes.length > limit('refusal_bytes') ? { bytes: bytes.length, sha256: sha256Hex(bytes) } : undefined;
}

/** A path can hold personal data, so in public a request is named by its method and the pattern of a rule that it meets. */
function publicName({ tool, context }: Operation, chain: readonly VerifiedMandate[] = []): string {
  if (!isRequest(tool)) return tool;
  const met = chain.map((mandate) => compile(mandate).rulesMet(tool, context));
  const [first] = met.flatMap(({ allow, deny: denying }) => [...allow, ...denying]);
  return `${tool.split(' ', 1)} ${first?.rule.tool.replace(/^\S+ /, '') ?? '*'}`;
}

/** Appends the receipt of a decision. Its body is public, so what the agent wrote goes in the detail. */
export function recordDecision(
  draft: Draft,
  mandate: string,
  { grounds: _grounds, ...verdict }: Verdict,
  detail: Detail,
  fields?: object,
): Verdict & { readonly receipt: number } {
  const { reason, receipt: _, ...said } = verdict;
  const { tool, context } = detail.operation ?? {};
  const effect = context?.effect;
  const operation = verdict.code === 'secret_in_arguments' ? { tool } : detail.operation;
  const named = detail.operation && publicName(detail.operation);
  const body = { ...said, tool: named, ...fields, mandate, kind: 'decision', server: context?.server, effect };
  if (verdict.decision === 'allow') return { ...verdict, receipt: draft.append(body, { ...detail, reason }) };
  // Doors print a refusal, and hosts keep it.
  const told = maskValues({ operation, reason }).reason;
  const omitted = verdict.decision === 'deny' ? tooLargeToKeep(detail) : undefined;
  const kept = omitted ? { operation: { tool }, note: undefined, omitted, reason: told } : { operation, reason };
  return { ...verdict, reason: told, receipt: draft.append(body, { ...detail, ...kept }) };
}

const basesOf = ({ observers }: Case, loaded: ReadonlyMap<unknown, unknown>) =>
  observers.flatMap((one) => one.steps.basis?.(one.event, loaded.get(one)) ?? []);

/** Charges the call whose receipt comes next. */
export async function reserve(
  draft: Draft,
  tried: Case,
  loaded: ReadonlyMap<unknown, unknown>,
): Promise<Payment | undefined> {
  const { chain, rulings } = tried;
  const more = basesOf(tried, loaded).flatMap((basis) => basis.debits);
  const debits: Debit[] = [];
  const holders = new Map<string, string>();
  for (const [depth, { name }] of chain.entries()) {
    for (const charge of rulings[depth]?.costs.charges ?? []) {
      const account = accountOf(standingOf(draft, name), charge);
      await book(draft, [{ account, time: draft.now, amount: charge.amount }]);
      if (charge.byPath !== undefined) holders.set(charge.byPath, hashedKey(charge.by));
      // Only money is ever given back: a call that failed still counts toward a call rate.
      if (charge.meter.startsWith('spend:')) debits.push({ account, amount: charge.amount.toFixed() });
    }
  }
  if (debits.length + holders.size > 0)
    noteCharges(draft, draft.size, { debits, holders: Object.fromEntries(holders) });
  await book(
    draft,
    more.map(({ account, amount }) => ({ account, time: draft.now, amount: decimal(amount) })),
  );
  return debits.length + more.length > 0 ? { time: draft.now, debits: [...debits, ...more] } : undefined;
}

/** The refusal of a call that has run, and its result if that is kept. A stopped mandate gives nothing more to read. */
async function repeated(
  draft: Draft,
  { chain }: Case,
  entry: Entry,
  { receipt }: Life,
): Promise<Pick<Admission, 'verdict' | 'earlier'>> {
  const earlier = stoppage(draft, chain) ? undefined : (await keptOf(draft, entry)).outcome;
  const reason = (await findOpenCall(draft, receipt))
    ? 'A call with this id was started, and its outcome is unknown. It may have run, and is not run again.'
    : `A call with this id has run already, and is not run again.${earlier ? ' Its result is given again.' : ''}`;
  return { verdict: deny('duplicate_call', reason, { cites: [receipt] }), earlier };
}

/** With `onlyAsk`, a call that would be released is left for later; an ask is still filed and a refusal recorded. */
export async function admit(
  draft: Draft,
  given: Case,
  origin: Origin,
  options: CallOptions & { readonly entry?: Entry },
  onlyAsk = false,
): Promise<Admission> {
  const { operation, chain } = given;
  const { id: mandate, name, agent } = leafOf(chain);
  const { entry, takeOver } = options;
  await maskLapsed(draft);
  await noteActive(draft, origin.session, entry);
  const life = entry && (await lifeOf(draft, entry.key));
  const released = entry && hashedKey(entry.secret, mandate, digestOperation(operation));
  // A release covers the next entry into the very same operation, if the call paused or never left.
  const carried = life?.released === released && draft.now < (life?.until ?? 0) ? life : undefined;
  const handed = takeOver === undefined ? undefined : await findHandOver(draft, mandate, takeOver, operation);
  const continued = handed ?? carried;
  const session = handed?.session ?? origin.session;
  const tried = handed || carried?.stage === 'paused' ? takenOver(given, session) : given;
  const repeat = entry && life?.stage === 'run' ? await repeated(draft, given, entry, life) : undefined;
  // Giving a result again neither releases nor refuses anything, so the call's own receipts say all there is.
  if (repeat && (onlyAsk || repeat.earlier)) return { ...repeat, notices: [] };

  const loaded = new Map<unknown, unknown>();
  let answer: Answer = {
    verdict: options.signal?.aborted
      ? deny('cancelled', 'The call was cancelled before it ran.')
      : (repeat?.verdict ?? (await judge(draft, tried, loaded))),
  };
  const { decision, rule } = answer.verdict;
  if (decision === 'ask' && carried?.approved) {
    answer = { verdict: { decision: 'allow', code: 'allowed', reason: 'It was approved, and has not run.', rule } };
  } else if (decision === 'ask' || (decision === 'allow' && options.approval !== undefined && !continued)) {
    answer = await answerAsk(draft, tried, answer.verdict, { ...options, requester: origin.requester ?? agent });
  }
  const tool = publicName(operation, chain);
  const trial = await wouldBe(draft, tried, loaded);
  const would = trial && { decision: trial.decision, code: trial.code, rule: trial.rule };
  const detail = { operation, session, requester: origin.requester, note: options.note, would: trial?.reason };
  const enter = async (next: Life): Promise<void> => {
    if (!entry) return;
    if (life) forget(draft, life.receipt);
    setLife(draft, entry.key, { ...next, fingerprint: entry.fingerprint, session: hashedKey(origin.session) });
    if (entry.args) await keep(draft, next.receipt, entry.secret, { args: entry.args });
  };

  if (answer.verdict.decision !== 'allow') {
    for (const { steps, event, scope } of tried.observers)
      Object.assign(detail, await steps.explain?.(event, answer.verdict, scope, draft));
    const verdict = recordDecision(draft, mandate, answer.verdict, detail, { tool, would });
    if (verdict.decision === 'ask' && entry?.args) await enter({ stage: 'free', receipt: verdict.receipt });
    const struck = isStrike(verdict)
      ? await strike(draft, chain, { ...verdict, operation }, overdrawn(tried, verdict))
      : [];
    return { verdict, notices: [...(answer.notices ?? []), ...struck] };
  }
  if (onlyAsk) return { verdict: answer.verdict, notices: [] };

  const evidence = answer.use?.();
  const cites = [...new Set(basesOf(tried, loaded).flatMap((basis) => basis.cites))];
  const payment = await reserve(draft, tried, loaded);
  const spent = spentBy(tried);
  const salt = spent && randomHex(saltBytes);
  const verdict = recordDecision(
    draft,
    mandate,
    cites.length > 0 ? { ...answer.verdict, cites } : answer.verdict,
    { ...detail, ...evidence?.detail, spent, spending_salt: salt, payment },
    {
      ...evidence?.body,
      tool,
      would,
      continues: continued?.receipt,
      snapshot: tried.observers.map(({ steps, event }) => steps.snapshot?.(event)).find(Boolean),
      spending: salt && commit(salt, JSON.stringify({ spent })),
    },
  );
  const { receipt } = verdict;
  const approved = evidence !== undefined || continued?.approved === true;
  openCall(draft, {
    receipt,
    time: draft.now,
    name,
    mandate,
    tool,
    session,
    door: origin.session,
    caller: origin.caller,
    approved,
    prompted: verdict.prompted && true,
    payment,
    entry: entry?.key,
  });
  handed?.use();
  await enter({ stage: 'run', receipt, released, approved });
  if (options.handOver !== undefined)
    await handOver(draft, mandate, options.handOver, operation, { receipt, session, approved, whileOpen: true });
  await record(draft, tried.observers, receipt, loaded);
  const allSpending = tried.rulings.flatMap(({ costs }) => costs.spending);
  const notices = allSpending.length > 0 ? await watchSpending(draft, chain, allSpending, receipt) : [];
  return { verdict, notices, session };
}
