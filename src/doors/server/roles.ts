export const roles = ['agent', 'application', 'approver', 'guardian', 'auditor'] as const;

export type Role = (typeof roles)[number];

/** Those who make calls. An application is believed about what surrounds a call; an agent is not. */
export const runners: readonly Role[] = ['agent', 'application'];

/** Those who watch a mandate and its delegations. */
export const overseers: readonly Role[] = ['approver', 'guardian', 'auditor'];

/** Who sent a request. A `Credential` is one. */
export interface Caller {
  /** Names the caller in logs and for rate limits, so it is never a secret. */
  readonly id: string;
  readonly role: Role;
  readonly session?: string;
  readonly requester?: string;
}

/** Whether a mandate is the other one, or was delegated from it. */
export function isWithin(name: string, other: string): boolean {
  return name === other || name.startsWith(`${other}/`);
}
