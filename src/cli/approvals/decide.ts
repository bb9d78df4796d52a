import { findApproval } from '../../core/index.js';
import { Failure, InputError } from '../../core/operation/index.js';
import { type ApprovalRequest, formatDuration } from '../../core/pure.js';
import { lifetimeInWords, scopeInWords } from '../../services/approvals/offer.js';
import { approve, grantScope, lastingScope, reject } from '../../services/approvals/sign.js';
import { stateOf } from '../../services/approvals/state.js';
import {
  approvalDefaults,
  approvalLasts,
  day,
  type GrantScope,
  grantDefaults,
  lastingDefaults,
  longestLasting,
  mostUses,
} from '../../services/approvals/statements.js';
import { refuseUnlessPending } from '../../services/approvals/submit.js';
import { scopeVarying, type Varying } from '../../services/approvals/varying.js';
import type { Home } from '../../services/home/open.js';
import { type JsonOption, print, signerNamed } from '../io.js';
import { printRequest, printRequestJson } from './show.js';
import { hasTerminal, type Terminal, withTerminal } from './terminal.js';

export type Decision = 'approve' | 'reject' | 'grant';

export interface DecisionOptions extends JsonOption, Varying {
  readonly as: string;
  readonly digest?: string;
  readonly always?: boolean;
  readonly uses?: number;
  readonly for?: number;
  readonly reason?: string;
}

/** What a yes would sign. With a scope, it is a grant. */
export interface Terms {
  readonly scope?: GrantScope;
  readonly uses: number;
  readonly lasts: number;
  readonly words: string;
}

export const isYes = (answer: string | undefined): boolean => answer === 'y' || answer === 'yes';

export const questionFor = ({ words }: Terms): string =>
  `Allow ${words.startsWith('make exactly') ? words.slice('make '.length) : `the agent to ${words}`}? [y/N] `;

function refuseOutOfRange(decision: Decision, { uses = 1, for: lasts = 1000, always }: DecisionOptions): void {
  if (uses < 1 || uses > mostUses) throw new InputError(`--uses must be from 1 to ${mostUses}.`);
  const longest = always ? longestLasting : day;
  if (lasts < 1000 || lasts > longest) {
    const longer = decision === 'grant' || always ? 'change the mandate' : 'use --always or change the mandate';
    throw new InputError(`--for must be from 1s to ${formatDuration(longest)}. For longer, ${longer}.`);
  }
}

export async function termsOf(
  home: Home,
  decision: Decision,
  request: ApprovalRequest,
  options: DecisionOptions,
): Promise<Terms> {
  const now = home.clock();
  const [scope, defaults] = options.always
    ? [lastingScope(request), lastingDefaults]
    : decision === 'grant'
      ? [await scopeVarying(home, request, options), grantDefaults]
      : [undefined, { ...approvalDefaults, lasts: approvalLasts(request, now) }];
  const { uses = defaults.uses, for: lasts = defaults.lasts } = options;
  return { scope, uses, lasts, words: `${scopeInWords(request, scope)}, ${lifetimeInWords({ uses, lasts })}` };
}

/**
 * Signs the terms or, without any, a rejection. It is for the request as it was shown: `options.digest` when one was
 * given, or else the digest on the screen.
 */
async function sign(
  home: Home,
  shown: ApprovalRequest,
  terms: Terms | undefined,
  options: DecisionOptions,
): Promise<void> {
  const signer = await signerNamed(home, options.as);
  const signed = { ...terms, ...terms?.scope, reason: options.reason, digest: options.digest ?? shown.digest };
  const decided = await (terms?.scope ? grantScope : terms ? approve : reject)(home, shown.id, signer, signed);
  if (options.json) return printRequestJson(decided);
  print(`Request ${shown.id}: ${(await stateOf(home, decided, 0)).says}`);
  if (!terms || decided.status !== 'approved' || (!terms.scope && terms.uses === 1)) return;
  print(`It lets the agent ${terms.words}. To withdraw it: mandate reject ${shown.id}`);
}

/** Undefined when the person leaves, or gives no reason where one is needed. */
async function askReason(terminal: Terminal, isApproval = false): Promise<string | undefined> {
  if (!isApproval) return terminal.ask('Your reason, which the agent will read (optional): ');
  return (await terminal.ask('Your reason, which is signed and stays in the log: ')) || undefined;
}

/** Signs what a person has agreed to, once they have given any reason that it takes. False if they leave first. */
export async function signWithReason(
  home: Home,
  terminal: Terminal,
  request: ApprovalRequest,
  terms: Terms | undefined,
  options: DecisionOptions,
): Promise<boolean> {
  const takesReason = !terms || request.needsReason;
  const reason = options.reason ?? (takesReason ? await askReason(terminal, terms !== undefined) : '');
  if (reason !== undefined) await sign(home, request, terms, { ...options, reason });
  return reason !== undefined;
}

export async function decideById(home: Home, decision: Decision, id: string, options: DecisionOptions): Promise<void> {
  refuseOutOfRange(decision, options);
  await signerNamed(home, options.as);
  const request = await findApproval(home, id.trim().toLowerCase());
  if (decision !== 'reject' || request.status !== 'approved') refuseUnlessPending(request);
  const terms = decision === 'reject' ? undefined : await termsOf(home, decision, request, options);
  const canAsk = hasTerminal() && !options.json;
  // A rejection allows nothing, so it needs no proof that the operation was looked at.
  if (options.digest !== undefined || (!terms && (!canAsk || options.reason !== undefined))) {
    return sign(home, request, terms, options);
  }
  if (!canAsk) {
    throw new InputError(
      `Without a terminal, or with --json, ${decision} needs --digest, to say which operation you reviewed. \`mandate approvals ${request.id}\` shows it.`,
    );
  }
  await withTerminal(async (terminal) => {
    await printRequest(home, request);
    const agreed = !terms || isYes(await terminal.askOnceRead(questionFor(terms)));
    if (!agreed || !(await signWithReason(home, terminal, request, terms, options)))
      throw new Failure('cancelled', `Nothing was signed. Request ${request.id} is as it was.`);
  });
}
