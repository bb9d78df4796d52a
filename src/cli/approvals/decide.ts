import { findApproval, refuseUnlessPending } from '../../core/index.js';
import { Failure, InputError, quoted } from '../../core/operation/index.js';
import { type ApprovalRequest, formatDuration, longestApproval, mostUses } from '../../core/pure.js';
import { approve, grant, reject } from '../../services/approvals/sign.js';
import { approvalDefaults, grantDefaults } from '../../services/approvals/statements.js';
import type { Home } from '../../services/home/open.js';
import { type JsonOption, print, signerNamed } from '../io.js';
import { printRequest, printRequestJson } from './show.js';
import { hasTerminal, type Terminal, withTerminal } from './terminal.js';

export type Decision = 'approve' | 'reject' | 'grant';

export interface DecisionOptions extends JsonOption {
  readonly as: string;
  readonly digest?: string;
  readonly uses?: number;
  readonly for?: number;
  readonly vary?: readonly string[];
  readonly reason?: string;
}

export const isYes = (answer: string | undefined): boolean => answer === 'y' || answer === 'yes';

function termsOf(
  decision: Decision,
  options: DecisionOptions,
): { uses: number; lasts: number; vary: readonly string[] } {
  const defaults = decision === 'grant' ? grantDefaults : approvalDefaults;
  const { uses = defaults.uses, for: lasts = defaults.lasts, vary = [] } = options;
  if (uses < 1 || uses > mostUses) throw new InputError(`--uses must be from 1 to ${mostUses}.`);
  if (lasts < 1000 || lasts > longestApproval) {
    throw new InputError(
      `--for must be from 1s to ${formatDuration(longestApproval)}. For longer, change the mandate.`,
    );
  }
  return { uses, lasts, vary };
}

/** What a signature would allow, in words. */
export function scopeOf(decision: Decision, options: DecisionOptions): string {
  const { uses, lasts, vary } = termsOf(decision, options);
  const calls =
    vary.length === 0
      ? 'exactly this call'
      : `this call with other values of ${vary.map((name) => quoted(name)).join(', ')} (no larger numbers or longer lists)`;
  return `${calls}, ${uses === 1 ? 'once' : `up to ${uses} times`} within ${formatDuration(lasts)}`;
}

function outcomeOf(decision: Decision, request: ApprovalRequest, options: DecisionOptions): string {
  const { id, status, approvals, needed } = request;
  if (decision === 'reject') return `Rejected ${id}.`;
  if (decision === 'grant') return `Granted ${scopeOf(decision, options)}. To withdraw it: mandate reject ${id}`;
  if (status === 'pending') return `Signed ${id}: ${approvals.length} of ${needed} approvers. It cannot run yet.`;
  return needed > 1 ? `Approved ${id}, by ${needed} approvers.` : `Approved ${id}: ${scopeOf(decision, options)}.`;
}

/** Signs for the request as it was shown: `options.digest` when one was given, or else the digest on the screen. */
export async function sign(
  home: Home,
  decision: Decision,
  shown: ApprovalRequest,
  options: DecisionOptions,
): Promise<void> {
  const terms = { ...termsOf(decision, options), reason: options.reason, digest: options.digest ?? shown.digest };
  const decided = await { approve, grant, reject }[decision](
    home,
    shown.id,
    await signerNamed(home, options.as),
    terms,
  );
  if (options.json) printRequestJson(decided);
  else print(outcomeOf(decision, decided, options));
}

export function askReason(terminal: Terminal): Promise<string | undefined> {
  return terminal.ask('Your reason, which the agent will read (optional): ');
}

export async function decideById(home: Home, decision: Decision, id: string, options: DecisionOptions): Promise<void> {
  const question = `Allow ${scopeOf(decision, options)}? [y/N] `;
  await signerNamed(home, options.as);
  const request = await findApproval(home, id.trim().toLowerCase());
  if (decision !== 'reject' || request.status !== 'approved') refuseUnlessPending(request);
  const canAsk = hasTerminal() && !options.json;
  // A rejection allows nothing, so it needs no proof that the operation was looked at.
  if (options.digest !== undefined || (decision === 'reject' && (!canAsk || options.reason !== undefined))) {
    return sign(home, decision, request, options);
  }
  if (!canAsk) {
    throw new InputError(
      `Without a terminal, or with --json, ${decision} needs --digest, to say which operation you reviewed. \`mandate approvals ${request.name}\` shows it.`,
    );
  }
  await withTerminal(async (terminal) => {
    await printRequest(home, request);
    const reason = decision === 'reject' ? await askReason(terminal) : undefined;
    const agreed = decision === 'reject' ? reason !== undefined : isYes(await terminal.askOnceRead(question));
    if (!agreed) throw new Failure('cancelled', `Nothing was signed. Request ${request.id} is as it was.`);
    await sign(home, decision, request, { ...options, reason });
  });
}
