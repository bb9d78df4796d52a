import type { EffectKind } from './effect.js';

/** Stable codes, each described in docs/codes.md. Add to them; never rename or reuse one. */
export const codes = [
  'allowed',
  // Outside the mandate
  'not_in_scope',
  'argument_refused',
  'over_cap',
  'over_rate_limit',
  'record_missing',
  'record_mismatch',
  'record_used',
  // The mandate's state
  'expired',
  'suspended',
  'frozen',
  'revoked',
  // Approvals
  'approval_required',
  'approval_rejected',
  'approval_unknown',
  'approval_expired',
  'approval_used',
  'approval_mismatch',
  'approval_invalid',
  'too_many_approvals',
  'not_showable',
  // What the agent has read
  'untrusted_destination',
  'untrusted_effect',
  'rule_of_two',
  'off_plan',
  'secret_in_arguments',
  'tool_changed',
  'from_card',
  // Shell commands, files and the network
  'not_understood',
  'outside_material',
  'guard_protected',
  'transport_refused',
  'content_refused',
  'egress_refused',
  // The request itself
  'invalid_operation',
  'invalid_statement',
  'duplicate_call',
  'cancelled',
  'probe',
  // The HTTP API
  'unauthorized',
  'forbidden',
  'invalid_request',
  'too_large',
  'server_unreachable',
  'outcome_unrecorded',
  // The chain
  'chain_refused',
  'chain_unavailable',
  // Failures of ours
  'no_mandate',
  'no_sandbox',
  'key_unavailable',
  'store_unavailable',
  'store_tampered',
  'store_upgraded',
  'overloaded',
  'internal_error',
] as const;

export type Code = (typeof codes)[number];

export type Decision = 'allow' | 'ask' | 'deny';

/** One thing that a question is about, and that a grant can name. */
export interface Ground {
  readonly kind: 'folder' | 'file' | 'host' | 'destination' | 'tool' | 'command' | 'call';
  readonly name: string;
  readonly effect: EffectKind;
}

/** The ground of a question about a call as such. No grant names it until a defence has said what the call does. */
export const wholeCall: Ground = { kind: 'call', name: '', effect: 'unknown' };

export interface Verdict {
  readonly decision: Decision;
  readonly code: Code;
  /** A sentence that a person or a model can act on. It may quote the agent's arguments. */
  readonly reason: string;
  /** The approval request that is pending, or that released the call. */
  readonly approval?: string;
  /** Of a release: the code of the question that the door must first put to a person, in its host's own prompt. */
  readonly prompted?: Code;
  /** The index of this decision's receipt in the mandate's log. */
  readonly receipt?: number;
  /** The defence that objected, when it was not the mandate's own rules. */
  readonly layer?: string;
  /** The rule that decided, such as `allow_calls[2]`. */
  readonly rule?: string;
  /** Earlier receipts that explain this one, such as where a value was first seen. */
  readonly cites?: readonly number[];
  /** All that an ask is about. Without them, no yes to it can be remembered. They never leave the guard with a verdict. */
  readonly grounds?: readonly Ground[];
}

export function deny(code: Code, reason: string, more?: Partial<Verdict>): Verdict {
  return { decision: 'deny', code, reason, ...more };
}

export function ask(code: Code, reason: string, more?: Partial<Verdict>): Verdict {
  return { decision: 'ask', code, reason, ...more };
}

/** Checks only tighten: deny beats ask, and ask beats allow. Two asks are joined, so the approver sees both. */
export function stricter(first: Verdict, second: Verdict | undefined): Verdict {
  if (!second || first.decision === 'deny' || second.decision === 'allow') return first;
  if (first.decision === 'allow' || second.decision === 'deny') return second;
  const grounds = first.grounds && second.grounds && [...first.grounds, ...second.grounds];
  if (first.reason.includes(second.reason)) return { ...first, grounds };
  return { ...first, ...second, grounds, reason: `${first.reason} ${second.reason}` };
}
